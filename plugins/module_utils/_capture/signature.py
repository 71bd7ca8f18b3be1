"""What a replay has to give again."""

from __future__ import annotations

from .._model.facts import Facts


def signature(facts: Facts) -> list[str]:
    """Each finding's severity and id. Its words hold names, which a capture replaces."""
    return sorted(f"{finding.severity} {finding.id}" for finding in facts.findings)
