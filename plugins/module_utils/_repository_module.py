"""What the entry points of the modules that add a repository share."""

from __future__ import annotations

from contextlib import contextmanager
from http.client import HTTPException, HTTPResponse
from typing import Iterator, Mapping
from urllib.error import HTTPError

from ansible.module_utils.urls import open_url

from ._formats.errors import Absent, Refused
from ._formats.text import urls

REPOSITORY = {
    "name": {"type": "str", "required": True},
    "manager": {"type": "str", "choices": ["apt", "dnf", "zypper"]},
    "url": {"type": "str"},
    "suite": {"type": "str"},
    "key_url": {"type": "str", "no_log": False},
    "fingerprints": {"type": "list", "elements": "str", "default": []},
    "pin": {"type": "str"},
    "login": {"type": "str", "no_log": True},
}


def secrets_in(repository: Mapping[str, str | None]) -> list[str]:
    """What Ansible is to leave out of a module's result, which repeats the arguments."""
    typed = [repository[name] or "" for name in ("url", "key_url")]
    mirrors = list(map(urls.split_mirror, typed))
    parts = [part for mirror in mirrors for part in (mirror.login, mirror.secret_path) if part]
    return [*parts, *(url for url in typed if urls.is_mistyped(url) or urls.hide(url) != url)]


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
