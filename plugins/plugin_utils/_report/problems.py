"""What is wrong with a host, its cause first: why the run failed, then the findings."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from ...module_utils._advice import smoke
from ...module_utils._advice.programs import trials
from ...module_utils._model import deferral
from ...module_utils._model.findings import Cause, Finding, Severity
from .._outcome import SmokeTest
from .fleet import Host

NEEDS_PASSWORD = "become_password"


class _KnownFailure(NamedTuple):
    id: str
    pattern: str
    words: str
    fix: str


_KNOWN_FAILURES = (
    _KnownFailure(
        NEEDS_PASSWORD,
        r"Missing \w+ password|sudo: a password is required|sudo: [Ii]nteractive authentication is required",
        "A password is required to become root: add -K.",
        "Add -K, so that Ansible asks for it. Or connect as root.",
    ),
    _KnownFailure(
        "become_password_wrong",
        r"Incorrect \w+ password|incorrect password attempt",
        "The password for becoming root is wrong.",
        "Type the password of the account that Ansible connects as, after -K.",
    ),
    _KnownFailure(
        "become_refused",
        r"not in the sudoers|is not allowed to execute|sudo: (command )?not found",
        "This account cannot become root with sudo.",
        "Connect as root or as an account that may use sudo (-u), or choose another ansible_become_method.",
    ),
)
# By the host's status, which is also the id.
_STOPS: dict[str, tuple[Severity, str]] = {
    "unreachable": (
        "error",
        "Check that it is up and that you can log in to it. -u names the account, and -k asks for its password.",
    ),
    "deferred": ("warning", deferral.FIX),
    "left": ("warning", "Fix the hosts that failed, or allow more failures with rocm_max_failures. Then run again."),
}
_LEFT_FOR_A_CANARY = "See to the canary, or name another rocm_sdk_version. Then run again."
_ANY_OTHER = "run_failed"
_ANY_OTHERS_FIX = (
    "Put right what the message names, and run again. With -vvv, Ansible shows all that the failed task said."
)
OF_THE_RUN = [*(each.id for each in _KNOWN_FAILURES), *_STOPS, _ANY_OTHER]


def of(host: Host) -> list[Finding]:
    """The failures of the run and of the smoke test take the shape of findings."""
    failures = list(_of_the_smoke_test(host.smoke)) if host.smoke and host.smoke.has_failed else []
    # This run's own words say more than the record of its trials.
    retold = trials.FAILED if failures else None
    if host.error and (host.status != "failed" or not failures):
        failures.insert(0, _of_the_run(host))
    explained = {(each.id, each.subject) for each in failures}
    found = [each for each in (host.rocm.findings if host.rocm else []) if (each.id, each.subject) not in explained]
    return [*failures, *(each for each in found if each.id != retold)]


def _of_the_run(host: Host) -> Finding:
    error, name = host.error or "", host.status if host.status in _STOPS else _ANY_OTHER
    severity, fix = _STOPS.get(name, ("error", _ANY_OTHERS_FIX))
    if name == "left" and host.upgrade and host.upgrade.message == error:
        fix = _LEFT_FOR_A_CANARY
    known = next((each for each in _KNOWN_FAILURES if re.search(each.pattern, error)), None)
    if known and severity == "error":  # the others' words hold the names of hosts and programs
        name, error, fix = known.id, f"{known.words} {error}", known.fix
    return Finding(name, severity, "Ansible", error.strip(), fix, "software")


def _of_the_smoke_test(tested: SmokeTest) -> Iterator[Finding]:
    """Its own cause. Another finding that happens to be there, such as a pending reboot, is not one."""
    for kind, name, stage in tested.stages():
        if tested.fell_short_in(stage):
            cause = stage.finding or _unexplained(stage)
            seen = f"The smoke test's result for {name} is `{stage.result}`. {stage.reason} {cause.message}"
            again = f" To repeat it: {stage.command}" if kind == "workload" and stage.finding and stage.command else ""
            yield Finding(cause.id, "error", name, seen.strip(), cause.fix + again, kind)


def _unexplained(stage: smoke.Stage) -> Cause:
    fix = f"To see it happen, run this on the host: {stage.command}" if stage.command else _ANY_OTHERS_FIX
    return Cause(f"smoke_test_{stage.diagnosis or stage.result}", "", fix)
