"""Keeps passwords and tokens out of plans, which Ansible prints with -v and with every failed item of a loop."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from ..module_utils._formats import urls

_LABEL = "(kept in "
_MIRRORS = ("rocm_sdk_mirror", "rocm_python_mirror")


def conceal(plan: Any, variables: Callable[[], Mapping[str, Any]]) -> Any:
    """The plan, with a label in the place of each secret."""

    def hidden(text: str) -> str:
        return next((label for label, secret in _by_label(variables()).items() if secret == text), text)

    return _swap(plan, hidden)


def reveal(arguments: Any, variables: Callable[[], Mapping[str, Any]]) -> Any:
    """The arguments, with the secret in the place of each label. Most hold none, and then no variable is read."""
    return _swap(arguments, lambda text: _by_label(variables()).get(text, text) if text.startswith(_LABEL) else text)


def _by_label(variables: Mapping[str, Any]) -> dict[str, str]:
    packs = enumerate(variables["rocm_tensile_packs"])
    found = {f"{_LABEL}rocm_tensile_packs[{index}])": pack["src"] for index, pack in packs if "://" in pack["src"]}
    logins = {name: urls.split_login((variables[name] or "").strip())[1] for name in _MIRRORS}
    return {**found, **{f"{_LABEL}{name})": login for name, login in logins.items() if login}}


def _swap(value: Any, change: Callable[[str], str], key: str = "") -> Any:
    if isinstance(value, Mapping):
        return {name: _swap(item, change, name) for name, item in value.items()}
    if isinstance(value, list):
        return [_swap(item, change) for item in value]
    return change(value) if isinstance(value, str) and key in ("src", "login") else value
