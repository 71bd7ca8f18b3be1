"""The facts' and the records' types to dicts and lists, and back."""

from __future__ import annotations

import functools
import json
import re
from dataclasses import MISSING
from typing import Any, Callable, Literal, TypeVar, cast, get_args, get_origin, get_type_hints

from .._formats.errors import FormatError
from .scope import Scope

_Decoded = TypeVar("_Decoded")
_Decoder = Callable[[Any], Any]
_WORDS = {str: "text", bool: "true or false", int: "a number", float: "a number", list: "a list", dict: "a mapping"}
_ANY_KEY = ".*"
_HALF_A_CHARACTER = "[\ud800-\udc7f\udd00-\udfff]"  # JSON can spell one. The surrogates in between stand for bytes


def plain(value: object) -> Any:
    """Dicts and lists for a module's result. Bytes that are not UTF-8 become U+FFFD, which JSON can carry."""
    if isinstance(value, str):
        return value if value.isascii() else _well_formed(value)
    if isinstance(value, Scope):
        return plain(str(value))
    fields = getattr(value, "__dataclass_fields__", None) or getattr(value, "_fields", None)
    if fields:
        return {name: plain(getattr(value, name)) for name in fields}
    if isinstance(value, dict):
        return {plain(key): plain(item) for key, item in value.items()}
    return [plain(item) for item in value] if isinstance(value, (list, tuple)) else value


def _well_formed(text: str) -> str:
    return re.sub(_HALF_A_CHARACTER, "\ufffd", text).encode(errors="surrogateescape").decode(errors="replace")


def encode_record(record: object, schema: int) -> bytes:
    return json.dumps({"schema": schema, **plain(record)}).encode() + b"\n"


def decode(kind: type[_Decoded], value: object, where: str = "", exact: bool = True) -> _Decoded:
    """A NamedTuple or a dataclass from JSON's values. Raises FormatError for any that is not of its type.

    Without `exact` it may be another release's: an unknown key is passed over, and a missing one is None if it may be.
    """
    return decoder(kind, where, exact)(value)


def decoder(kind: type[_Decoded], where: str = "", exact: bool = True) -> Callable[[object], _Decoded]:
    """`decode` for one type, made ahead of its use."""
    return _decoder(cast(Any, kind), where, exact)


@functools.lru_cache(maxsize=None)
def field_types(kind: type) -> dict[str, Any]:
    """Those of a NamedTuple or a dataclass, by name."""
    return get_type_hints(kind, localns=kind.late_types() if hasattr(kind, "late_types") else None)


def require(condition: object, where: str, wanted: str) -> None:
    if not condition:
        raise FormatError(f"{where or 'it'} is not {wanted}")


@functools.lru_cache(maxsize=None)
def _decoder(kind: Any, where: str, exact: bool) -> _Decoder:
    """Made once for each place in a type, since a report can hold a thousand hosts."""
    origin, inner = get_origin(kind), get_args(kind)
    if type(None) in inner:
        present = _decoder(inner[0], where, exact)
        return lambda value: None if value is None else present(value)
    if origin is Literal:
        return functools.partial(_one_of, inner, where)
    if len(inner) == 1:
        entry = _decoder(inner[0], f"an entry of {where}", exact)
        return lambda value: list(map(entry, _of_type(list, where, value)))
    if len(inner) == 2:
        return _mapping_decoder(inner[0], inner[1], where, exact)
    if kind is Scope:
        return lambda value: Scope(*_of_type(str, where, value).split(":", 1))
    if kind in _WORDS or kind is object:
        return functools.partial(_of_type, kind, where)
    return _record_decoder(kind, where, exact)


def _one_of(choices: tuple[str, ...], where: str, value: object) -> object:
    require(value in choices, where, f"one of {', '.join(choices)}")
    return value


def _of_type(kind: type, where: str, value: Any) -> Any:
    if not isinstance(value, (int, float) if kind is float else kind):
        require(False, where, _WORDS[kind])
    return value


def _mapping_decoder(key_kind: Any, item_kind: Any, where: str, exact: bool) -> _Decoder:
    decode_item = _decoder(item_kind, where + _ANY_KEY, exact)

    def decode_pair(key: object, item: object) -> tuple[object, object]:
        if key_kind is not str or not isinstance(key, str):
            decode(key_kind, key, f"the key {key!r} of {where}")
        try:
            return key, decode_item(item)
        except FormatError as error:
            raise FormatError(str(error).replace(where + _ANY_KEY, f"{where}.{key}", 1)) from None

    return lambda value: dict(decode_pair(*pair) for pair in _of_type(dict, where, value).items())


def _record_decoder(kind: Any, where: str, exact: bool) -> _Decoder:
    hints, prefix = field_types(kind), f"{where}." if where else ""
    decoders = {name: _decoder(hint, prefix + name, exact) for name, hint in hints.items()}
    needed = hints.keys() - _with_defaults(kind)
    not_known = {name: None for name in needed if not exact and type(None) in get_args(hints[name])}

    def decode_fields(value: object) -> object:
        fields = {**not_known, **_of_type(dict, where, value)}
        for name in fields.keys() - hints.keys():
            require(not exact, f"{prefix}{name}", "known to this release")
        for name in sorted(needed - fields.keys()):
            require(False, prefix + name, "there")
        return kind(**{name: decoders[name](item) for name, item in fields.items() if name in hints})

    return decode_fields


def _with_defaults(kind: Any) -> set[str]:
    if hasattr(kind, "_field_defaults"):
        return set(kind._field_defaults)
    fields = kind.__dataclass_fields__.values()
    return {field.name for field in fields if field.default is not MISSING or field.default_factory is not MISSING}
