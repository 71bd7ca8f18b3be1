"""A package index as the python_environment module reaches it."""

from __future__ import annotations

from contextlib import contextmanager
from http.client import HTTPException, HTTPResponse
from typing import Iterator
from urllib.parse import urlsplit

from ansible.module_utils.urls import make_context

from ._change.python.python_mirror import MAX_PAGE_BYTES, PAGE_TYPES, Mirror, Route, why_unreachable
from ._formats.errors import Absent, Refused
from ._formats.text import urls
from ._repository_module import opened


class Index:
    """Has what `_change.python.pin_check.Web` describes. `mirror` is there where the mirror has a secret."""

    def __init__(
        self, url: str | None, login: str | None, secret_path: str | None = None, route: Route | None = None
    ) -> None:
        self.mirror = None
        if url and (login or secret_path):
            self.mirror = Mirror(urls.Mirror(url, login, secret_path, ""), route or Route(), make_context())

    def page(self, url: str) -> tuple[str, str]:
        with self._opened(url, "GET") as response:
            return response.read(MAX_PAGE_BYTES).decode(errors="replace"), response.url

    def size(self, url: str) -> int | None:
        if urlsplit(url).scheme not in ("http", "https"):  # a page can name anything, and this runs as root
            return None
        with self._opened(url, "HEAD") as response:
            length = response.headers.get("Content-Length", "")
            return int(length) if length.isdecimal() else None

    @contextmanager
    def _opened(self, url: str, method: str) -> Iterator[HTTPResponse]:
        if self.mirror is None:
            with opened(url, None, method) as response:
                yield response
            return
        try:
            with self.mirror.open(self.mirror.address(url), method, {"Accept": PAGE_TYPES}) as response:
                if response.status != 200:
                    kind = Absent if response.status in (404, 410) else Refused
                    raise kind(f"it answered with HTTP status {response.status}")
                yield response
        except Refused as error:
            raise type(error)(f"{url} cannot be fetched: {error}.") from None
        except (OSError, HTTPException) as error:
            raise Refused(f"{url} cannot be fetched: {why_unreachable(error)}.") from None
