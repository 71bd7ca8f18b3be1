"""Turns gathered facts back into the dataclasses that the advice works on."""

from __future__ import annotations

import dataclasses
import functools
import typing
from collections.abc import Mapping
from typing import Any

from ..module_utils._probe.model import SCHEMA, Facts


def native(value: Any) -> Any:
    """Plain Python values, without Ansible's lazy containers and tags. No text in them is templated."""
    if isinstance(value, Mapping):
        return {native(key): native(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [native(item) for item in value]
    if isinstance(value, str):
        return "".join([value])
    for kind in (bool, int, float):
        if isinstance(value, kind):
            return kind(value)
    return value


def will_do(facts: Any) -> bool:
    return isinstance(facts, Mapping) and (facts.get("schema"), facts.get("root"), facts.get("subsets")) == (
        SCHEMA,
        "/",
        ["all"],
    )


def revive(facts: Mapping[str, Any]) -> Facts:
    revived: Facts = _build(Facts, native(facts))
    return revived


_hints = functools.cache(typing.get_type_hints)


def _build(kind: Any, value: Any) -> Any:
    origin, inner = typing.get_origin(kind), typing.get_args(kind)
    if value is None:
        return None
    if origin is list:
        return [_build(inner[0], item) for item in value]
    if origin is dict:
        return {key: _build(inner[1], item) for key, item in value.items()}
    if origin is not None:  # X | None
        return _build(inner[0], value)
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        return kind(**{name: _build(hint, value[name]) for name, hint in _hints(kind).items() if name in value})
    return value
