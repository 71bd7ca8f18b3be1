"""The page on which a package index lists one package's files."""

from __future__ import annotations

from html.parser import HTMLParser
from urllib.parse import unquote, urljoin, urlsplit

from .requirements import Archive, archive


def url_of(index: str, name: str) -> str:
    return f"{index.rstrip('/')}/{name.replace('_', '-')}/"


def archives_on(page: str, url: str) -> dict[str, Archive]:
    """By URL, the files that an index lists for one package."""
    links = _Links()
    links.feed(page)
    found = {link: archive(unquote(urlsplit(link).path.rpartition("/")[2])) for link in links.found}
    return {urljoin(url, link.partition("#")[0]): each for link, each in found.items() if each}


class _Links(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.found: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.found += [value for name, value in attrs if tag == "a" and name == "href" and value]
