"""A failed smoke test stands until one passes, in the host's record or else in the report's."""

from unittest import mock

import pytest
from ansible_collections.gpulab.rocm.plugins.module_utils._advice import smoke
from ansible_collections.gpulab.rocm.plugins.module_utils._advice.smoke import Stage
from ansible_collections.gpulab.rocm.plugins.module_utils._trial import smoke_build
from ansible_collections.gpulab.rocm.plugins.plugin_utils._outcome import Failure, Outcome
from ansible_collections.gpulab.rocm.plugins.plugin_utils._report import fleet, stored

from unit.fleets import smoke_test
from unit.recorded import timed

pytestmark = pytest.mark.sweep

DOWN = Outcome(None, None, Failure("No route.", "unreachable"))


@pytest.fixture
def host(machine):
    return machine.gpus("gfx1030").rocm().user("ada", in_device_group=True)


@pytest.fixture
def verdict(tmp_path):
    def after(outcome, ignored=()):
        report = fleet.report([fleet.host_entry("node", outcome)])
        return stored.update(tmp_path / "report", report, [], {"node": ignored})[0].hosts[0].verdict

    return after


def stopped_by(stage):
    return mock.patch.object(smoke, "cannot_build", return_value=stage)


def test_it_outlasts_a_change_to_the_host(host):
    assert timed(host, "wrong").env(HSA_ENABLE_SDMA=0).ids() == ["trial_failed"]
    assert timed(host, 9000).ids() == []


def test_it_outlasts_a_test_that_is_skipped(host):
    timed(host, "wrong")
    with stopped_by(Stage("skipped", "There is no compiler.")):
        assert timed(host, 9000).ids() == ["trial_failed", "smoke_test_skipped"]


def test_a_test_that_failed_to_build_stands_too(host):
    with stopped_by(Stage("failed", "It does not compile.")):
        assert timed(host, 9000).ids() == ["last_smoke_test_failed"]
    assert timed(host, 9000).ids() == []


def test_it_goes_with_the_card(host):
    assert timed(host, "wrong").gpus("gfx1100").user("ada", True).ids() == []


def test_the_report_keeps_one_that_the_host_has_no_record_of(host, verdict):
    looked_at = Outcome(host.facts())
    failed, skipped, passed = (looked_at._replace(smoke=smoke_test(each)) for each in ("failed", "skipped", "correct"))
    runs = [failed, looked_at, DOWN, skipped, looked_at, passed, looked_at]
    assert list(map(verdict, runs)) == ["failed", "blocked", "unreachable", "blocked", "blocked", "ready", "ready"]


@pytest.mark.parametrize(
    "event",
    [lambda m: timed(m, 9000), lambda m: m.gpus("gfx1100").user("ada", True)],
    ids=["a pass from another controller", "another card"],
)
def test_the_report_lets_go_after(host, verdict, event):
    verdict(Outcome(host.facts(), smoke_test("failed")))
    assert verdict(Outcome(event(host).facts())) == "ready"


def test_the_report_lets_go_once_the_test_is_turned_off(host, verdict):
    assert verdict(Outcome(timed(host, "wrong").facts())) == "blocked"
    smoke_build.remove(host.changes())
    assert verdict(Outcome(host.facts())) == "ready"


def test_the_report_lets_go_of_a_program_that_is_no_longer_listed(host, verdict):
    program = {"name": "/srv/app", "result": "failed", "reason": "It aborted."}
    failed = smoke_test("skipped")._replace(result="failed", passed=False, programs=[program])
    tests = [failed, None, smoke_test("skipped"), None]
    assert [verdict(Outcome(host.facts(), each)) for each in tests] == ["failed", "blocked", "ready", "ready"]


def test_it_can_be_ignored(host, verdict):
    verdict(Outcome(host.facts(), smoke_test("failed")))
    assert verdict(Outcome(host.facts()), ["trial_failed"]) == "ready"
