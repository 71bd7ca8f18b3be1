"""uninstall.yml: its first and its last task. Each role gathers for itself, so neither reaches the host."""

from __future__ import annotations

from ...module_utils._formats.errors import Refused
from ...module_utils._model import deferral
from .plan import Plan
from .run import Run


def begin(_run: Run) -> Plan:
    """The action has asked by now whether an earlier batch stops this one."""
    return Plan()


def end(run: Run) -> Plan:
    """Fails a host that did not finish."""
    if run.failure:
        raise Refused(f"{run.failure.msg} {deferral.FIX}" if run.failure.kind == "deferred" else run.failure.msg)
    return Plan()
