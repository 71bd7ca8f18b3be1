"""The facts' types as dicts and lists."""

from __future__ import annotations

from typing import Any

from .scope import Scope


def plain(value: object) -> Any:
    """Dicts and lists for a module's result. Bytes that are not UTF-8 become U+FFFD, which JSON can carry."""
    if isinstance(value, str):
        return value if value.isascii() else value.encode(errors="surrogateescape").decode(errors="replace")
    if isinstance(value, Scope):
        return plain(str(value))
    fields = getattr(value, "__dataclass_fields__", None) or getattr(value, "_fields", None)
    if fields:
        return {name: plain(getattr(value, name)) for name in fields}
    if isinstance(value, dict):
        return {plain(key): plain(item) for key, item in value.items()}
    return [plain(item) for item in value] if isinstance(value, (list, tuple)) else value
