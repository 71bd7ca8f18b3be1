"""What is made of a journalctl that fails. The real one is in the integration tests."""

import json
import time

import pytest
from ansible_collections.gpulab.rocm.plugins.module_utils._probe.health.clock import Clock
from ansible_collections.gpulab.rocm.plugins.module_utils._probe.health.journal import Query

from unit.logs import BOOT, DAY, FAILED, OTHER_BOOT

NOW = 1_800_000_000
ENTRY = {
    "MESSAGE": FAILED,
    "SYSLOG_FACILITY": "0",
    "_BOOT_ID": BOOT.replace("-", ""),
    "_SOURCE_MONOTONIC_TIMESTAMP": "9000000",
    "__MONOTONIC_TIMESTAMP": "12000000",
    "__REALTIME_TIMESTAMP": "12000000",  # the clock was set later
}


@pytest.fixture
def ask(tmp_path):
    def ask(*entries, then="", seconds=60, this_boot=True):
        program = tmp_path / "journalctl"
        printed = "\n".join(entry if isinstance(entry, str) else json.dumps(entry) for entry in entries)
        program.write_text(f"#!/bin/sh\n/bin/cat <<'END'\n{printed}\nEND\n{then}\n")
        program.chmod(0o755)
        query = Query(str(program), Clock(BOOT, NOW, DAY), this_boot, time.monotonic() + seconds)
        return list(query.lines()), query

    return ask


def test_a_line_has_the_kernels_own_time(ask):
    [line], query = ask(ENTRY)
    assert (line.at, query.is_whole) == (Clock(BOOT, NOW, DAY).moment(9), True)


@pytest.mark.parametrize(
    "entry",
    [
        {**ENTRY, "SYSLOG_FACILITY": "1"},
        {**ENTRY, "_BOOT_ID": OTHER_BOOT.replace("-", "")},
        {**ENTRY, "MESSAGE": None},
        {name: value for name, value in ENTRY.items() if "MONOTONIC" not in name},
        {**ENTRY, "MESSAGE": [FAILED, FAILED]},
        "-- No entries --",
        "[]",
        "",
    ],
)
def test_what_is_not_the_kernels_line_of_this_boot_shows_nothing(ask, entry):
    lines, query = ask(entry)
    assert (lines, query.since) == ([], None)


def test_this_boot_is_not_taken_for_the_one_before(ask):
    assert ask(ENTRY, this_boot=False)[0] == []


def test_a_failure_is_no_whole_answer(ask):
    assert not ask(ENTRY, then="exit 1")[1].is_whole


@pytest.mark.parametrize("then", ["exec /bin/sleep 999", "exec /bin/sleep 999 >&-", "exec /usr/bin/yes"])
def test_it_is_not_waited_for_beyond_the_deadline(ask, then):
    assert not ask(ENTRY, then=then, seconds=0.05)[1].is_whole
