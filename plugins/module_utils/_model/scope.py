"""Whom a setting reaches."""

from __future__ import annotations

from typing import Literal, NamedTuple

ScopeKind = Literal["system", "user", "service", "script", "process"]


class Scope(NamedTuple):
    """Whom a setting reaches. The facts show it as text, such as `user:ada`."""

    kind: ScopeKind
    name: str = ""

    def __str__(self) -> str:
        return f"{self.kind}:{self.name}" if self.name else self.kind

    @property
    def is_one_program(self) -> bool:
        return self.kind in ("service", "script", "process")


SYSTEM = Scope("system")
