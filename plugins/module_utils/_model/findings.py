"""What was found wrong, and its fix."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, NamedTuple

from .managed import MARK, SITE

Severity = Literal["error", "warning", "info"]
SubjectKind = Literal["gpu", "workload", "path", "account", "software"]
Actor = Literal["user", "hand", "site", "inventory"]  # of a fix with several steps, the last of these that has one

SEVERITIES: tuple[Severity, ...] = ("error", "warning", "info")
CRASH = "internal_error"  # the id for a rule or a probe that raised an exception
# Patterns for the commands in a fix's words, which whoever prints them fits to the reader.
PLAYBOOK = r"`ansible-playbook (gpulab\.rocm\.\w+)`"
SUBCOMMAND = rf"(?<![\w/.-]){MARK}(?= (?:run|env|try|status|doctor|explain|refresh)\b)"
_APPLY = f"ansible-playbook {SITE}"


class Subject(NamedTuple):
    """What a finding is about."""

    kind: SubjectKind
    name: str


class Fix(NamedTuple):
    """Who acts, the words, and the command in them. All go by the first of the ways that the words offer."""

    by: Actor
    words: str
    command: str | None = None


def by_site(words: str) -> Fix:
    return Fix("site", words, _APPLY)


def by_inventory(words: str) -> Fix:
    return Fix("inventory", words, _APPLY)


def as_fix(fix: Fix | str) -> Fix:
    """Bare words are for someone to follow by hand."""
    return Fix("hand", fix) if isinstance(fix, str) else fix


def either(first: Fix | str | None, second: Fix | str | None) -> Fix:
    """Two ways, of which one may be missing."""
    ways = [as_fix(way) for way in (first, second) if way]
    return ways[0]._replace(words=" Or: ".join(way.words for way in ways))


@dataclass(frozen=True)
class Finding:
    """What was seen, and its fix."""

    id: str
    severity: Severity
    subject: str
    message: str
    fix: str
    subject_kind: SubjectKind
    fix_by: Actor | None = None
    fix_command: str | None = None
    follows_from: str | None = None  # the id of the finding whose fix clears this one too


class Cause(NamedTuple):
    """Why a program failed, or did not use the GPU. The id is a finding's, where one tells that."""

    id: str
    message: str
    fix: str


def finding(name: str, severity: Severity, subject: Subject, message: str, fix: Fix | str) -> Finding:
    by, words, command = as_fix(fix)
    return Finding(name, severity, subject.name, message, words, subject.kind, by, command)
