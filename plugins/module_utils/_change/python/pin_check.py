"""Asks the indexes whether they have the pins, and how large they are, before anything is fetched."""

from __future__ import annotations

from contextlib import suppress
from typing import NamedTuple, Protocol, Sequence

from ..._advice.python.wheel_indexes import Install
from ..._formats.errors import Absent, Refused
from ..._formats.text import index_page, requirements


class Web(Protocol):
    """Both raise Absent where the server answers that it has no such thing, and else Refused."""

    def page(self, url: str) -> tuple[str, str]:
        """With its URL after any redirects."""

    def size(self, url: str) -> int | None: ...


class Download(NamedTuple):
    pin: str
    size: int | None


def downloads(installs: Sequence[Install], python: str, web: Web) -> list[Download]:
    """What comes from pip's own index is left to pip."""
    found = []
    for install in installs:
        index = install.extra_index_url or install.index_url
        if index is None:
            continue
        found += [_on(index, pin, python, web) for pin in install.pins]
        for pin in install.brings:
            with suppress(Absent):  # pip says so if it is really needed
                found.append(_on(index, pin, python, web))
    return found


def _on(index: str, pin: str, python: str, web: Web) -> Download:
    name, version = requirements.pinned(pin)
    url = index_page.url_of(index, name)
    try:
        listed = index_page.archives_on(*web.page(url))
    except Absent:
        raise Absent(f"{index} has no {name}.") from None
    fitting = {link: each for link, each in listed.items() if each.name == name and each.suits(python)}
    link = next((link for link, each in fitting.items() if each.version == version), None)
    if link is None:
        others = ", ".join(list(dict.fromkeys(each.version for each in fitting.values()))[-5:]) or "none"
        raise Absent(f"{index} has no {name} {version} for Python {python}. Of other versions it has {others}.")
    with suppress(Refused):  # some servers answer no HEAD request
        return Download(f"{name} {version}", web.size(link))
    return Download(f"{name} {version}", None)
