"""Turns gathered facts back into the dataclasses that the advice works on."""

from __future__ import annotations

import dataclasses
import functools
import typing
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, TypeGuard, TypeVar

from ..module_utils._model.facts import SCHEMA, Facts
from ..module_utils._model.findings import SubjectKind
from ..module_utils._model.scope import Scope

_Built = TypeVar("_Built")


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


def are_whole(facts: object) -> TypeGuard[Mapping[str, object]]:
    """Whether they are of this host itself, in this schema, with no subset left out."""
    if not isinstance(facts, Mapping):
        return False
    return facts.get("schema") == SCHEMA and facts.get("root") == "/" and facts.get("subsets") == ["all"]


def revive(facts: Mapping[str, object], checked: bool = False) -> Facts:
    stored = {"services": {}, **native(facts)}  # the earliest reports lack that key
    for finding in stored["findings"]:
        if "subject_kind" not in finding:
            finding["subject_kind"] = _subject_kind(finding["subject"], stored)
    return build(Facts, stored, checked)


def build(kind: type[_Built], value: object, checked: bool = False) -> _Built:
    """A dataclass or NamedTuple from its plain form. `checked` raises for a value of another type, as a file may hold."""
    return typing.cast(_Built, _builder(typing.cast(Hashable, kind), checked)(value))


def _subject_kind(subject: str, stored: Mapping[str, Any]) -> SubjectKind:
    """Facts that 1.0.0 left in a cache or a report do not say."""
    if any(gpu["pci"] == subject for gpu in stored["gpus"]):
        return "gpu"
    if any(workload["path"] == subject for workload in stored["workloads"]):
        return "workload"
    if any(user["name"] == subject for user in stored["users"]):
        return "account"
    return "path" if subject.startswith("/") else "software"


@functools.cache
def _builder(kind: Any, checked: bool) -> Callable[[Any], object]:
    """Made once for each type, since a report can hold a thousand hosts."""
    origin, inner = typing.get_origin(kind), typing.get_args(kind)
    if origin in (list, Sequence):
        item = _builder(inner[0], checked)
        return lambda value: [item(each) for each in value]
    if origin is dict:
        item = _builder(inner[1], checked)
        return lambda value: {key: item(each) for key, each in value.items()}
    if type(None) in inner:
        item = _builder(inner[0], checked)
        return lambda value: None if value is None else item(value)
    if kind is Scope:
        return lambda text: Scope(*text.split(":", 1))
    if dataclasses.is_dataclass(kind) or hasattr(kind, "_fields"):
        hints = typing.get_type_hints(kind)
        fields = {name: _builder(hint, checked) for name, hint in hints.items()}
        # What an earlier release did not gather is not known.
        unknown = dict.fromkeys(name for name, hint in hints.items() if type(None) in typing.get_args(hint))
        return lambda value: kind(**unknown | {name: fields[name](value[name]) for name in fields if name in value})
    if checked and (origin is typing.Literal or kind in (str, int, float, bool)):
        return functools.partial(_check, kind, inner)
    return lambda value: value


def _check(kind: type, choices: tuple[object, ...], value: object) -> object:
    fits = value in choices if choices else isinstance(value, (int, float) if kind is float else kind)
    if not fits:
        raise TypeError(f"{value!r:.40} is not {' or '.join(map(str, choices)) or kind.__name__}")
    return value
