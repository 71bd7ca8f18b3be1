"""Requests to a Python mirror that has a login or a secret path. No setting of an environment's owner bears on them."""

from __future__ import annotations

import configparser
import os
import ssl
from contextlib import suppress
from http.client import HTTPException, HTTPResponse
from typing import Mapping, NamedTuple, Sequence
from urllib import request
from urllib.parse import unquote, urljoin, urlsplit

from ..._formats.errors import Refused
from ..._formats.text import urls
from ..._probe.fs import protection
from ..._probe.fs.host import Host
from ..._probe.places import accounts
from ..session import Session

PAGE_TYPES = "application/vnd.pypi.simple.v1+html, text/html, */*;q=0.1"
MAX_PAGE_BYTES = 32 << 20
_PIP_FILES = ("/etc/xdg/pip/pip.conf", "/etc/pip.conf")
_BUNDLE_VARIABLES = ("PIP_CERT", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE", "SSL_CERT_DIR")
_REDIRECTS = (301, 302, 303, 307, 308)
_MAX_REDIRECTS = 10
_SECONDS = 120
_PORTS = {"http": 80, "https": 443}


class Route(NamedTuple):
    """How root's own pip would reach a server."""

    proxies: Mapping[str, str] = {}  # by scheme, and under `no` the servers that need none
    bundles: Sequence[str] = ()  # of certificates, besides the system's


def route_of(host: Host) -> Route:
    """From the task's variables, a login of the account that Ansible runs as, and the system's pip.conf."""
    variables, account = dict(os.environ), accounts.find_by_id(host, os.getuid())
    with suppress(Refused):
        variables = {**(Session(host, account).environment if account else {}), **variables}
    settings = _pip_settings(host)
    lowered = {name.lower(): value for name, value in sorted(variables.items()) if value}
    proxies = {name: lowered.get(f"{name}_proxy") for name in ("http", "https", "no")}
    for scheme in _PORTS:
        proxies[scheme] = proxies[scheme] or variables.get("PIP_PROXY") or settings.get("proxy")
    bundles = filter(None, [*map(variables.get, _BUNDLE_VARIABLES), settings.get("cert")])
    return Route(
        {name: value for name, value in proxies.items() if value},
        [path for path in bundles if path.startswith("/") and not protection.first_unprotected(host, [path], [path])],
    )


def _pip_settings(host: Host) -> dict[str, str]:
    parser = configparser.RawConfigParser()
    for path in (path for path in _PIP_FILES if not protection.first_unprotected(host, [path])):
        with suppress(configparser.Error):  # pip will say what is wrong with it
            parser.read_string(host.read(path) or "")
    return {name: value for part in ("global", "install") if part in parser for name, value in parser[part].items()}


class Mirror:
    def __init__(self, mirror: urls.Mirror, route: Route, context: ssl.SSLContext) -> None:
        self._mirror, self._route, self._context = mirror, route, context
        self._server = "://".join(urlsplit(mirror.url)[:2])
        for path in route.bundles:
            with suppress(OSError):  # then the server's certificate is refused, which says enough
                context.load_verify_locations(*((None, path) if os.path.isdir(path) else (path, None)))

    def address(self, shown: str) -> str:
        """The URL to ask for, from one that has a mark in the place of the secret path."""
        hidden = f"{self._server}/{urls.HIDDEN}"
        if self._mirror.secret_path and shown.startswith(hidden):
            return self._server + self._mirror.secret_path + shown[len(hidden) :]
        return shown

    def gets_login(self, url: str) -> bool:
        """The same scheme, server and port, or the step up from http to https on their usual ports."""
        own, other = _origin(self._server), _origin(url)
        return own == other or (own, other) == (("http", own[1], 80), ("https", own[1], 443))

    def is_private(self, url: str) -> bool:
        """Whether a link needs a secret, or may give one away."""
        if _origin(url)[1] == _origin(self._server)[1] or urls.split_login(url)[1] or urlsplit(url).query:
            return True
        words = [*urls.parse_login(self._mirror.login or ""), *unquote(self._mirror.secret_path or "").split("/")]
        return any(word.lower() in unquote(url).lower() for word in words if word)

    def open(self, url: str, method: str, headers: Mapping[str, str]) -> HTTPResponse:
        """The last answer after any redirects, whatever its status. A refusal names no URL."""
        try:
            for _redirect in range(_MAX_REDIRECTS):
                response = self._ask(url, method, headers)
                if response.status not in _REDIRECTS or "Location" not in response.headers:
                    return response
                url = urljoin(url, response.headers["Location"])
                response.close()
        except (OSError, ValueError, HTTPException) as error:
            raise Refused(why_unreachable(error)) from None
        raise Refused("it redirects without end")

    def _ask(self, typed: str, method: str, headers: Mapping[str, str]) -> HTTPResponse:
        url, login = urls.split_login(typed)
        if urlsplit(url).scheme not in _PORTS:
            raise ValueError
        login = login or (self._mirror.login if self.gets_login(url) else None)
        sent = {**headers, "Authorization": urls.authorization(login)} if login else dict(headers)
        proxies = dict(self._route.proxies)
        is_direct = request.proxy_bypass_environment(urlsplit(url).netloc, proxies)  # type: ignore[attr-defined]
        opener = request.OpenerDirector()  # with no handler that follows a redirect, or opens a file
        opener.add_handler(request.ProxyHandler({} if is_direct else proxies))
        opener.add_handler(request.HTTPHandler())
        opener.add_handler(request.HTTPSHandler(context=self._context))
        response: HTTPResponse = opener.open(request.Request(url, headers=sent, method=method), timeout=_SECONDS)
        return response


def why_unreachable(error: Exception) -> str:
    """urllib quotes a URL, or a part of one, in many of its errors."""
    cause = getattr(error, "reason", error) if not isinstance(error, ssl.SSLError) else error
    if isinstance(cause, ssl.SSLCertVerificationError):
        return (
            f"its certificate is not trusted ({cause.verify_message}). Add its authority to the system's, or name that "
            "as cert in /etc/pip.conf"
        )
    return (cause.strerror if isinstance(cause, OSError) else None) or "there is no answer that can be used"


def _origin(url: str) -> tuple[str, str | None, int | None]:
    parts = urlsplit(url)
    with suppress(ValueError):
        return parts.scheme, parts.hostname, parts.port or _PORTS.get(parts.scheme)
    return parts.scheme, parts.hostname, None
