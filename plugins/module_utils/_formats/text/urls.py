"""URLs that can hold a password or a token."""

from __future__ import annotations

import re
from base64 import b64encode
from typing import NamedTuple
from urllib.parse import unquote

from . import tokens

HIDDEN = "****"
# At the end of a mirror's URL, each says what its path is, whatever that looks like.
PUBLIC, SECRET = "?public", "?secret"
_SERVER = r"(?:[\w.-]+|\[[0-9a-fA-F:.]+\])(?::[0-9]+)?(?:[/?#]|$)"
# A login ends at the `@` before the server. People type `@`, `/` and `#` in a password unescaped.
_LOGIN = re.compile(rf"(?<=://)(?!{_SERVER})(?:[^/?#]*|.*?)@(?={_SERVER})")
_QUERY = re.compile(r"(?<=.\?)[^=]+=")
_MIRROR = re.compile(r"(https?://[^/]*)(.*?)(/\+?simple)?", re.IGNORECASE | re.DOTALL)
_ARCHIVE = re.compile(r"\.(zip|tar|t?gz|t?xz|bz2|zst|7z|deb|rpm|whl)$")


class Login(NamedTuple):
    user: str
    password: str


class Mirror(NamedTuple):
    """A mirror's URL, with its secrets set apart."""

    url: str  # with no slash at its end, and HIDDEN in the place of a secret path
    login: str | None
    secret_path: str | None
    mark: str  # PUBLIC, where it was typed

    @property
    def public(self) -> str:
        """What any account may see. It is split in the same way again."""
        return self.url + self.mark


def split_mirror(typed: str) -> Mirror:
    """The `/simple` at the end of a secret path is kept, since it tells the mirror's layout."""
    url, login = split_login(typed.strip())
    mark = next((mark for mark in (PUBLIC, SECRET) if url.endswith(mark)), "")
    url = url[: len(url) - len(mark)].rstrip("/")
    parts = _MIRROR.fullmatch(url)
    if parts and parts[2] and mark != PUBLIC and (mark == SECRET or tokens.may_be_in(parts[2])):
        return Mirror(f"{parts[1]}/{HIDDEN}{parts[3] or ''}", login, parts[2], "")
    return Mirror(url, login, None, PUBLIC if mark == PUBLIC else "")


def split_login(url: str) -> tuple[str, str | None]:
    """The URL without its login, and the login as it was typed."""
    found = _LOGIN.match(url, url.find("://") + len("://"))
    return (url[: found.start()] + url[found.end() :], found[0][:-1]) if found else (url, None)


def parse_login(typed: str) -> Login:
    user, _colon, password = typed.partition(":")
    return Login(unquote(user), unquote(password))


def authorization(typed: str) -> str:
    """The value of the header that carries a login."""
    user, password = parse_login(typed)
    return f"Basic {b64encode(f'{user}:{password}'.encode()).decode()}"


def login_arguments(typed: str | None) -> dict[str, object]:
    """For Ansible's open_url. The login is not sent on to where a server redirects."""
    if not typed:
        return {}
    return {"headers": {"Authorization": authorization(typed)}, "unredirected_headers": ["Authorization"]}


def shown(url: str) -> str:
    """The server and the file's name. A token can stand in any other part."""
    scheme, _slashes, rest = split_login(url.strip())[0].partition("://")
    if "@" in rest:  # it is not plain where a login ends
        return f"{scheme}://..."
    server, *folders = re.split("[?#;]", rest)[0].split("/")
    name = folders[-1:] if folders and _is_a_files_name(folders[-1]) else []
    return "/".join([f"{scheme}://{server}", *(["..."] if len(folders) > len(name) else []), *name])


def _is_a_files_name(name: str) -> bool:
    """A link by which a file is shared often ends in its token."""
    return bool(_ARCHIVE.search(name)) or not tokens.may_be_in(name)


def is_mistyped(text: str) -> bool:
    """Whether a text that is no URL has a URL's login, query or scheme all the same."""
    if re.match(r"[A-Za-z]+://", text.strip()):
        return False
    has_login, has_query = "@" in text.partition(":")[2], "=" in text.partition("?")[2]
    return has_login or has_query or "://" in text or bool(re.match(r"\s*(https?|ftp)[:/]", text))


def shorten(text: str) -> str:
    """A message about what was typed, with each URL in it as it may be shown."""
    return re.sub(r"""\b(?:https?|ftp)://[^\s'"]*""", lambda url: shown(url[0]), hide(text))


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
