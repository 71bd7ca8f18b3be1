"""The page on which a package index lists one package's files."""

from __future__ import annotations

import re
from contextlib import suppress
from html import escape, unescape
from typing import Iterable, Iterator, NamedTuple
from urllib.parse import unquote, urljoin, urlsplit

# html.parser raises on some broken pages and takes quadratic time on others. Here, what is left open runs to the end.
_MARKUP = re.compile(
    r"""<!--.*?(?:-->|\Z)
      | <script\b.*?(?:</script|\Z)
      | <(?P<tag>[a-z][^\s/>]*)(?P<attributes>(?:=\s*"[^"]*"|=\s*'[^']*'|=|[^=>]+)*)(?P<closed>>)?""",
    re.VERBOSE | re.DOTALL | re.IGNORECASE,
)
_ATTRIBUTE = re.compile(r"""([^\s=/]+)(?:\s*=\s*(?:"([^"]*)"|'([^']*)'|(\S*)))?""")
_INSTALLABLE = re.compile(r"[\w.+!-]{1,250}\.(whl|zip|tar|tgz|tar\.(gz|bz2|xz))", re.ASCII)
_NOTES = ("data-requires-python", "data-yanked", "data-core-metadata", "data-dist-info-metadata", "data-upload-time")
_MAX_LINK = 8192


class Link(NamedTuple):
    url: str  # with the file's digest as its fragment, where the index gives one
    notes: dict[str, str]  # the attributes that pip and uv read


def links_on(page: str, url: str) -> list[Link]:
    """To the files that pip could install. A link that is no URL is passed over."""
    found, base = [], None
    for tag, attributes in _tags(page):
        with suppress(ValueError):
            link = urljoin(base or url, unescape(attributes["href"]))
            if tag == "base":
                base = base or link
            elif _INSTALLABLE.fullmatch(file_name(link)):
                found.append(Link(link, {name: unescape(attributes[name]) for name in _NOTES if name in attributes}))
    return found


def listing(links: Iterable[Link]) -> str:
    """A page with these links, and nothing else."""
    anchors = []
    for link in links:
        notes = "".join(f' {name}="{escape(value)}"' for name, value in link.notes.items())
        anchors.append(f'<a href="{escape(link.url)}"{notes}>{escape(file_name(link.url))}</a>\n')
    return f"<!DOCTYPE html>\n<html><body>\n{''.join(anchors)}</body></html>\n"


def file_name(url: str) -> str:
    return unquote(urlsplit(url).path.rpartition("/")[2])


def _tags(page: str) -> Iterator[tuple[str, dict[str, str]]]:
    """Those that have a link, with their attributes."""
    for markup in _MARKUP.finditer(page):
        tag = (markup["tag"] or "").lower()
        if tag in ("a", "base") and markup["closed"]:
            pairs = reversed(_ATTRIBUTE.findall(markup["attributes"]))
            attributes = {name.lower(): "".join(spellings) for name, *spellings in pairs}
            if 0 < len(attributes.get("href", "")) <= _MAX_LINK:
                yield tag, attributes
