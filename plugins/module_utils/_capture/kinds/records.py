"""What is kept of JSON, the collection's own records and container engines' alike, and of the probes' own values."""

from __future__ import annotations

import dataclasses
import json
import re
from typing import TYPE_CHECKING, Callable

from .relevance import GPU_WORD, Context, is_for_gpus

if TYPE_CHECKING:
    from typing import TypeGuard

_VARIABLE = re.compile(r"[A-Z_][A-Z0-9_]*")
_WITH_VARIABLES = ("variables", "extra_variables")
_WITH_ACCOUNTS = ("account", "accounts", "groups", "admitted", "programs", "users", "owners", "testers")
_OF_A_CONTAINER = re.compile(
    r"State|Running|Config|Image|Name|Devices|DeviceRequests|DeviceIDs|Driver|PathOnHost|Runtime|Privileged|id|name|"
    r"image-name|annotations|mounts|linux|devices|path|process|data-root|currentContext|vendor_lib_package_names|"
    r"io\.podman\.annotations\.privileged|run\.oci\.keep_original_groups"
)
_NOT_JSON = (ValueError, RecursionError)


def with_each_text(value: object, change: Callable[[str], str]) -> object:
    """The same value, of the same types, with each text in it changed."""
    if isinstance(value, str):
        return change(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        fields = {field.name: with_each_text(getattr(value, field.name), change) for field in dataclasses.fields(value)}
        return dataclasses.replace(value, **fields)
    if isinstance(value, dict):
        return {with_each_text(key, change): with_each_text(item, change) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        items = [with_each_text(item, change) for item in value]
        return getattr(value, "_make", type(value))(items)
    return value


def own_record(context: Context, text: str) -> object:
    """None for one that is damaged."""
    try:
        return own(context, json.loads(text))
    except _NOT_JSON:
        return None


def own(context: Context, value: object, key: str = "") -> object:
    """Without the inventory's variables that do not concern GPUs, and without the text of other people's files."""
    if isinstance(value, dict):
        has_variables = key in _WITH_VARIABLES or key == "variable"
        return {
            _text(context, name, key): own(context, item, _key_of(value, name, key))
            for name, item in value.items()
            if not has_variables or is_for_gpus(name, item if isinstance(item, str) else None)
        }
    if isinstance(value, (list, tuple)):
        return [own(context, item, key) for item in value]
    return _text(context, value, key) if isinstance(value, str) else value


def _key_of(mapping: dict[str, object], name: str, above: str) -> str:
    """What a value stands under. A listing's values stand under its kind."""
    if name == "values":
        return str(mapping.get("kind"))
    return above if above in ("groups", "option", "package", "firmware") else name


def _text(context: Context, text: str, key: str) -> str:
    if key in _WITH_ACCOUNTS:
        return context.names.account(text)
    if key == "hosts":
        return context.names.host(text)
    if key in ("value", "previous", "live_before", "option", "firmware") and re.fullmatch(r"-?[0-9]+", text):
        context.names.teach(text)
    return "" if key == "blacklist" else text


def without_other_variables(parts: object) -> object:
    """For the parts of a digest, where a variable is a pair."""
    if isinstance(parts, list) and all(isinstance(pair, tuple) and len(pair) == 2 for pair in parts):
        return [pair for pair in parts if not _VARIABLE.fullmatch(str(pair[0])) or is_for_gpus(pair[0], str(pair[1]))]
    return tuple(map(without_other_variables, parts)) if is_bare_tuple(parts) else parts


def is_bare_tuple(value: object) -> TypeGuard[tuple[object, ...]]:
    """A named one is a value of its own, and no group of parts."""
    return isinstance(value, tuple) and not hasattr(value, "_fields")


def container_record(_context: Context, text: str) -> object:
    try:
        return _of_a_container(json.loads(text))
    except _NOT_JSON:
        return None


def _of_a_container(value: object) -> object:
    if isinstance(value, list):
        return list(map(_of_a_container, value))
    if not isinstance(value, dict):
        return value
    kept = {key: _under_a_key(key, item) for key, item in value.items()}
    return {key: item for key, item in kept.items() if item is not None}


def _under_a_key(key: str, item: object) -> object:
    """None for what is left out."""
    if key in ("Env", "env") and isinstance(item, list):
        return list(filter(None, map(_variable_of_a_container, map(str, item))))
    if key == "Binds" and isinstance(item, list):
        return [bind for bind in item if bind == "/dev:/dev"]
    if key == "metadata" and isinstance(item, str):
        return json.dumps(_of_a_container(json.loads(item)), ensure_ascii=False)
    if _OF_A_CONTAINER.fullmatch(key) or key == "env_vars":
        return _of_a_container(item)
    is_a_device = key == "source" and re.match(r"/dev(?:/kfd|/dri|$)", str(item))
    is_condas_variable = _VARIABLE.fullmatch(key) and is_for_gpus(key, str(item))
    if is_a_device or is_condas_variable:
        return item
    return "" if key.startswith("cdi.") and GPU_WORD.search(key) else None


def _variable_of_a_container(entry: str) -> str:
    name, _sign, value = entry.partition("=")
    if name in ("NVIDIA_REQUIRE_CUDA", "CUDA_VERSION"):
        return f"{name}=_"
    return entry if name not in ("PATH", "HOME") and is_for_gpus(name, value) else ""
