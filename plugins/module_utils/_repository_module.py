"""Fetching from a repository or an index, with Ansible's own client."""

from __future__ import annotations

from contextlib import contextmanager
from http.client import HTTPException, HTTPResponse
from typing import Iterator
from urllib.error import HTTPError

from ansible.module_utils.urls import open_url

from ._formats.errors import Absent, Refused
from ._formats.text import urls


def fetch(url: str, login: str | None) -> bytes:
    with opened(url, login) as response:
        return response.read(1 << 20)


@contextmanager
def opened(url: str, login: str | None, method: str = "GET") -> Iterator[HTTPResponse]:
    try:
        with open_url(url, method=method, timeout=30, **urls.login_arguments(login)) as response:
            yield response
    except (OSError, ValueError, HTTPException) as error:
        raise (Absent if _is_absent(error) else Refused)(f"{url} cannot be fetched: {error}.") from None


def _is_absent(error: Exception) -> bool:
    if isinstance(error, HTTPError):
        return error.code in (404, 410)
    return isinstance(getattr(error, "reason", None), (FileNotFoundError, NotADirectoryError))
