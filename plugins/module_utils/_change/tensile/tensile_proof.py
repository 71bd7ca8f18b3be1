"""The host's record of which suspect tuned kernels have given a correct product."""

from __future__ import annotations

from ..._probe.sdk import tensile
from ..changes import Changes

DISPROVEN = ""  # in the place of a digest: no earlier pass counts, not even one that the report remembers


def holds(changes: Changes, path: str, target: str, pack_id: str | None, reported: str | None) -> bool:
    """Whether a directory's tuned kernels are proven. What the report remembers is recorded, if the host knows nothing."""
    smoke = changes.state.smoke if changes.may_record else None
    digest = tensile.tuned_digest(changes.host, path, target, pack_id)
    if smoke and target not in smoke.proven and reported == digest:
        return record(changes, target, digest)
    return smoke is not None and smoke.proven.get(target) == digest


def record(changes: Changes, target: str, digest: str) -> bool:
    """Returns whether that is news. A host on which root has run no smoke test keeps no such record."""
    smoke = changes.state.smoke if changes.may_record else None
    if smoke is None or smoke.proven.get(target) == digest:
        return False
    changes.note(f"{target}'s tuned kernels", _shown(smoke.proven.get(target)), _shown(digest))
    with changes.recording() as state:
        if state.smoke:
            state.smoke = state.smoke._replace(proven={**state.smoke.proven, target: digest})
    return True


def _shown(digest: str | None) -> str:
    if digest is None:
        return ""
    return "not proven\n" if digest == DISPROVEN else f"proven correct ({digest[:12]})\n"
