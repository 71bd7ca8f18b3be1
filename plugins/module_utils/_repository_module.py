"""Fetching from a package repository, with Ansible's own client."""

from __future__ import annotations

from http.client import HTTPException
from urllib.error import HTTPError

from ansible.module_utils.urls import open_url

from ._formats.errors import Absent, Refused
from ._formats.text import urls


def fetch(url: str, login: str | None) -> bytes:
    try:
        with open_url(url, timeout=30, **urls.login_arguments(login)) as response:
            return bytes(response.read(1 << 20))
    except (OSError, ValueError, HTTPException) as error:
        raise (Absent if _is_absent(error) else Refused)(f"{url} cannot be fetched: {error}.") from None


def _is_absent(error: Exception) -> bool:
    if isinstance(error, HTTPError):
        return error.code in (404, 410)
    return isinstance(getattr(error, "reason", None), (FileNotFoundError, NotADirectoryError))
