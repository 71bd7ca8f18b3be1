"""What was found wrong, and its fix."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, NamedTuple

Severity = Literal["error", "warning", "info"]
SubjectKind = Literal["gpu", "workload", "path", "account", "software"]


SEVERITIES: tuple[Severity, ...] = ("error", "warning", "info")


class Subject(NamedTuple):
    """What a finding is about."""

    kind: SubjectKind
    name: str


@dataclass(frozen=True)
class Finding:
    """What was seen, and its fix."""

    id: str
    severity: Severity
    subject: str
    message: str
    fix: str
    subject_kind: SubjectKind
