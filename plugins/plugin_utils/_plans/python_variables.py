"""rocm_python_environments, from how it was typed to what it means."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import TypedDict

from ...module_utils._advice.python.python_plan import Declared
from ...module_utils._advice.python.wheel_indexes import FRAMEWORKS
from ...module_utils._formats import gfx
from ...module_utils._formats.errors import Refused
from ...module_utils._formats.text import requirements, urls

_ALIASES = {"pytorch": "torch", "tf": "tensorflow", "tensorflow-rocm": "tensorflow"}
# Not within brackets, and not between two limits of one version, as in `numpy>=1.26,<3`.
_BETWEEN_PACKAGES = re.compile(r"\n|,(?![^\[]*\])(?!\s*[<>=!~])")


class Entry(TypedDict):
    path: str
    owner: str | None
    frameworks: object
    packages: object
    wheels: list[str] | None
    python: object


def parse(entries: Iterable[Entry]) -> list[Declared]:
    found = []
    for entry in entries:
        try:
            found.append(_declared(entry))
        except Refused as error:
            title = "an entry" if urls.is_mistyped(entry["path"]) or "://" in entry["path"] else entry["path"]
            raise Refused(urls.shorten(f"rocm_python_environments: {title}: {error}")) from None
    return found


def _declared(entry: Entry) -> Declared:
    owner = (entry["owner"] or "").strip() or None
    return Declared(
        path=_path((entry["path"] or "").strip(), owner),
        owner=owner,
        frameworks=["torch"] if entry["frameworks"] is None else _frameworks(entry["frameworks"]),
        packages=_packages(entry["packages"]),
        wheels=_wheels(entry["wheels"] or []),
        python=_python(entry["python"]),
    )


def _path(typed: str, owner: str | None) -> str:
    """`~` is the owner's home, not that of the account that Ansible becomes."""
    in_a_home = re.match(r"(~|\$HOME|\$\{HOME\})(?=/)", typed)
    if in_a_home and owner:
        return f"~{owner}{typed[in_a_home.end() :]}"
    if not re.match(r"/|~[^/]+/", typed) or re.search(r"[$*?\[:\0\n]", typed):
        raise Refused("path is not absolute, or holds one of $ * ? [ and :. With an owner, it may begin with ~/.")
    return typed


def _frameworks(typed: object) -> list[str]:
    names = [_ALIASES.get(word.lower(), word.lower()) for word in gfx.words(typed)]
    unknown = [name for name in names if name not in FRAMEWORKS]
    if unknown:
        raise Refused(f"frameworks: {', '.join(unknown)} is not one of {', '.join(FRAMEWORKS)}. List it in packages.")
    return list(dict.fromkeys(names))


def _packages(typed: object) -> list[str]:
    items = typed if isinstance(typed, list) else [typed]
    parts = (part.strip() for item in items if item is not None for part in _BETWEEN_PACKAGES.split(str(item)))
    packages = list(dict.fromkeys(filter(None, parts)))
    for package in packages:
        if urls.hide(package) != package:
            raise Refused("packages: a login in a URL would be shown and stored. Use rocm_python_mirror, or wheels.")
        if requirements.name_in(package) is None:
            what = "an entry" if urls.is_mistyped(package) else repr(package)
            raise Refused(f"packages: {what} is not one requirement, such as numpy, numpy<2 or NAME @ URL.")
    return packages


def _wheels(typed: list[str]) -> list[str]:
    paths = list(dict.fromkeys(filter(None, map(str.strip, typed))))
    for path in paths:
        if "://" in path or urls.is_mistyped(path):
            raise Refused(
                "wheels are files on the controller. Fetch a URL first, or list it in packages as NAME @ URL."
            )
        if requirements.archive(path.rpartition("/")[2]) is None:
            raise Refused(f"wheels: {path} is not named as a wheel, such as torch-2.4.0-cp312-cp312-linux_x86_64.whl.")
    return paths


def _python(typed: object) -> str | None:
    """YAML reads an unquoted 3.10 as the number 3.1, and no Python 3.1 has a build."""
    if typed in (None, ""):
        return None
    found = re.fullmatch(r"(?:.*python)?(3\.[0-9]+)(?:\.[0-9]+)?", str(typed).strip().lower())
    if not found:
        raise Refused(f'python: {typed!r} is not a version such as "3.12".')
    return "3.10" if found[1] == "3.1" else found[1]
