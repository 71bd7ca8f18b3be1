"""The page on which a package index lists one package's files."""

from __future__ import annotations

import re
from contextlib import suppress
from html import unescape
from typing import Iterator
from urllib.parse import unquote, urljoin, urlsplit

from .requirements import Archive, archive

# html.parser raises on some broken pages and takes quadratic time on others. Here, what is left open runs to the end.
_MARKUP = re.compile(
    r"""<!--.*?(?:-->|\Z)
      | <script\b.*?(?:</script|\Z)
      | <(?P<tag>[a-z][^\s/>]*)(?P<attributes>(?:=\s*"[^"]*"|=\s*'[^']*'|=|[^=>]+)*)(?P<closed>>)?""",
    re.VERBOSE | re.DOTALL | re.IGNORECASE,
)
_ATTRIBUTE = re.compile(r"""([^\s=/]+)(?:\s*=\s*(?:"([^"]*)"|'([^']*)'|(\S*)))?""")
_MAX_LINK = 8192


def url_of(index: str, name: str) -> str:
    return f"{index.rstrip('/')}/{name.replace('_', '-')}/"


def archives_on(page: str, url: str) -> dict[str, Archive]:
    """By URL, the files that an index lists for one package. A link that is no URL is passed over."""
    found = {}
    for typed in _links(page):
        with suppress(ValueError):
            link = unescape(typed)
            listed = archive(unquote(urlsplit(link).path.rpartition("/")[2]))
            if listed:
                found[urljoin(url, link.partition("#")[0])] = listed
    return found


def _links(page: str) -> Iterator[str]:
    anchors = (markup for markup in _MARKUP.finditer(page) if markup["tag"] in ("a", "A") and markup["closed"])
    for anchor in anchors:
        for name, *spellings in _ATTRIBUTE.findall(anchor["attributes"]):
            link = "".join(spellings)
            if name.lower() == "href" and len(link) <= _MAX_LINK:
                yield link
