"""URLs that can hold a password or a token."""

from __future__ import annotations

import re
from base64 import b64encode
from typing import NamedTuple
from urllib.parse import unquote

HIDDEN = "****"
_SERVER = r"(?:[\w.-]+|\[[0-9a-fA-F:.]+\])(?::[0-9]+)?(?:[/?#]|$)"
# A login ends at the `@` before the server. People type `@`, `/` and `#` in a password unescaped.
_LOGIN = re.compile(rf"(?<=://)(?!{_SERVER})(?:[^/?#]*|.*?)@(?={_SERVER})")
_QUERY = re.compile(r"(?<=.\?)[^=]+=")


class Login(NamedTuple):
    user: str
    password: str


def split_login(url: str) -> tuple[str, str | None]:
    """The URL without its login, and the login as it was typed."""
    found = _LOGIN.match(url, url.find("://") + len("://"))
    return (url[: found.start()] + url[found.end() :], found[0][:-1]) if found else (url, None)


def parse_login(typed: str) -> Login:
    user, _colon, password = typed.partition(":")
    return Login(unquote(user), unquote(password))


def login_arguments(typed: str | None) -> dict[str, object]:
    """For Ansible's open_url. The login is not sent on to where a server redirects."""
    if not typed:
        return {}
    user, password = parse_login(typed)
    header = b64encode(f"{user}:{password}".encode()).decode()
    return {"headers": {"Authorization": f"Basic {header}"}, "unredirected_headers": ["Authorization"]}


def shown(url: str) -> str:
    """The server and the file's name. A token can stand in any other part."""
    scheme, _slashes, rest = split_login(url.strip())[0].partition("://")
    if "@" in rest:  # it is not plain where a login ends
        return f"{scheme}://..."
    server, *folders = re.split("[?#;]", rest)[0].split("/")
    return "/".join([f"{scheme}://{server}", *(["..."] if len(folders) > 1 else []), *folders[-1:]])


def hide(text: str) -> str:
    """Text from another program, without the logins and queries of the URLs in it."""
    return re.sub(r"\S+", lambda word: _hide_in_word(word[0]), text)


def _hide_in_word(word: str) -> str:
    scheme, slashes, rest = word.partition("://")
    _login, at, address = rest.rpartition("@")
    if not at or _query_start(word) < len(scheme + slashes):
        return _hide_query(word)
    return f"{scheme}://{HIDDEN}{_hide_query(at + address)}"


def _hide_query(word: str) -> str:
    start = _query_start(word)
    return word[:start] + HIDDEN if start < len(word) else word


def _query_start(word: str) -> int:
    """The word's length if it has no query. Past the last `=`, each `?` would start a search that fails."""
    found = _QUERY.search(word, 0, word.rfind("=") + 1)
    return found.start() if found else len(word)
