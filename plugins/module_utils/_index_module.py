"""A package index as the python_environment module reaches it."""

from __future__ import annotations

from urllib.parse import urlsplit

from ._repository_module import opened

_MAX_PAGE_BYTES = 32 << 20


class Index:
    """Has what `_change.wheel_survey.Web` describes."""

    def __init__(self, mirror: str | None, login: str | None) -> None:
        self._server, self._login = urlsplit(mirror or "")[:2], login

    def page(self, url: str) -> str:
        with opened(url, self._login_for(url)) as response:
            return response.read(_MAX_PAGE_BYTES).decode(errors="replace")

    def size(self, url: str) -> int | None:
        if urlsplit(url).scheme not in ("http", "https"):  # a page can name anything, and this runs as root
            return None
        with opened(url, self._login_for(url), "HEAD") as response:
            length = response.headers.get("Content-Length", "")
            return int(length) if length.isdecimal() else None

    def _login_for(self, url: str) -> str | None:
        return self._login if urlsplit(url)[:2] == self._server else None
