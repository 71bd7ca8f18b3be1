"""Stands between pip and a mirror that has secrets, so that the account which pip runs as never holds them.

It is a process of ours on loopback, which ends with the install. It answers that one account, and offers two things:
a package's page, written anew from the links on the mirror's, and the files that such a page has named.
"""

from __future__ import annotations

import hmac
import os
import re
import secrets
import shutil
import socket
import socketserver
import sys
import tempfile
from contextlib import contextmanager, suppress
from http.client import HTTPException, HTTPResponse
from http.server import BaseHTTPRequestHandler
from typing import IO, Iterator, Sequence
from urllib.parse import quote, urlsplit

from ..._advice.python.wheel_indexes import Install
from ..._formats.errors import Refused
from ..._formats.text import index_page
from .. import processes
from .python_mirror import MAX_PAGE_BYTES, PAGE_TYPES, Mirror, why_unreachable

ADDRESS = "127.0.0.1"
_PAGE = re.compile(r"index/([0-9]{1,4})/([A-Za-z0-9][\w.-]*)/", re.ASCII)
_FILE = re.compile(r"file/([0-9a-f]+)/([^/]+?)(\.metadata)?")
_OF_A_FILE = ("Content-Length", "Content-Range", "Content-Encoding", "Accept-Ranges")
_ESTABLISHED = "01"
_COMPLAINT_BYTES = 300


class Relay:
    def __init__(
        self, mirror: Mirror, indexes: Sequence[str], packages: Sequence[str], port: int, log: IO[bytes]
    ) -> None:
        self.mirror, self._log = mirror, log
        self.indexes = list(dict.fromkeys(url for url in indexes if mirror.gets_login(url)))
        self.prefix = f"/{secrets.token_hex(8)}/"
        self.files: dict[str, str] = {}  # by a name that tells nothing of them, their URLs
        self._key = secrets.token_bytes()
        self._url = f"http://{ADDRESS}:{port}{self.prefix}"
        self._packages = {package: self._requirement(package) for package in packages}

    def instead_of(self, install: Install) -> Install:
        return install._replace(
            pins=[self._packages.get(pin, pin) for pin in install.pins],
            index_url=self._index(install.index_url),
            extra_index_url=self._index(install.extra_index_url),
        )

    def file(self, url: str) -> str:
        """What pip is to fetch in a file's place."""
        address, sign, digest = url.partition("#")
        name = hmac.new(self._key, address.encode(), "sha256").hexdigest()[:16]
        self.files[name] = address
        return f"{self._url}file/{name}/{quote(index_page.file_name(address))}{sign}{digest}"

    def in_plain_words(self, output: str) -> str:
        """pip's output with the mirror in the relay's place, and the first thing that went wrong behind the relay."""
        for url in self.indexes:
            output = output.replace(str(self._index(url)), url)
        output = re.sub(rf"{re.escape(self._url)}file/\w+/", "", output)
        complaint = os.pread(self._log.fileno(), _COMPLAINT_BYTES, 0).decode(errors="replace").partition("\n")[0]
        return f"{output} A request to the mirror failed: {complaint}." if complaint else output

    def complain(self, text: str) -> None:
        """pip takes an index that fails for one that lacks the package."""
        os.write(self._log.fileno(), f"{text}\n".encode())

    def _index(self, url: str | None) -> str | None:
        return f"{self._url}index/{self.indexes.index(url)}/" if url in self.indexes else url

    def _requirement(self, typed: str) -> str:
        """`NAME @ URL` may name a file on the mirror."""
        found = re.search(r"@\s*(https?://\S+)", typed)
        return typed.replace(found[1], self.file(found[1])) if found and self.mirror.gets_login(found[1]) else typed


@contextmanager
def running(mirror: Mirror, indexes: Sequence[str], packages: Sequence[str], uid: int) -> Iterator[Relay]:
    with tempfile.TemporaryFile() as log, _Server(uid) as server:
        server.relay = Relay(mirror, indexes, packages, server.server_address[1], log)
        with processes.beside(server.serve_forever):
            yield server.relay


class _Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128  # uv asks for fifty files at once
    relay: Relay

    def __init__(self, uid: int) -> None:
        self._uid = uid
        super().__init__((ADDRESS, 0), _Handler)

    def server_bind(self) -> None:
        """On a port that only root can take, where it may. Else anyone could answer a pip that outlives the relay."""
        for port in range(1023, 665, -1):
            with suppress(OSError):
                self.socket.bind((ADDRESS, port))
                self.server_address = self.socket.getsockname()
                return
        super().server_bind()

    def verify_request(self, request: socket.socket, client_address: object) -> bool:  # type: ignore[override]
        """Any account can read the relay's URL in the list of processes. A busy table may skip a line when it is read."""
        with suppress(OSError):
            ends = [_as_listed(*request.getpeername()), _as_listed(*request.getsockname()), _ESTABLISHED]
            for _attempt in range(3):
                with open("/proc/net/tcp", encoding="ascii") as table:
                    owners = [row[7] for row in map(str.split, table) if row[1:4] == ends]
                if owners:
                    return owners == [str(self._uid)]
        return False

    def handle_error(self, request: object, client_address: object) -> None:
        """A traceback could quote a URL, and would reach Ansible's output."""


def _as_listed(address: str, port: int) -> str:
    return f"{int.from_bytes(socket.inet_aton(address), sys.byteorder):08X}:{port:04X}"


class _Handler(BaseHTTPRequestHandler):
    server: _Server

    def do_GET(self) -> None:
        relay = self.server.relay
        path = self.path[len(relay.prefix) :] if self.path.startswith(relay.prefix) else ""
        page, file = _PAGE.fullmatch(path), _FILE.fullmatch(path)
        try:
            if page and int(page[1]) < len(relay.indexes):
                self._send_page(f"{relay.mirror.address(relay.indexes[int(page[1])]).rstrip('/')}/{page[2]}/")
            elif file and file[1] in relay.files:
                self._send_file(relay.files[file[1]], file[3] or "")
            else:
                self._begin(404)
        except Refused as error:
            relay.complain(str(error))
            self._begin(502)

    do_HEAD = do_GET

    def log_message(self, format: str, *arguments: object) -> None:
        """Nothing is logged."""

    def _send_page(self, url: str) -> None:
        relay = self.server.relay
        with relay.mirror.open(url, "GET", {"Accept": PAGE_TYPES}) as response:
            if response.status != 200:
                self._pass_on_failure(response)
                return
            text = _read(response, MAX_PAGE_BYTES).decode(errors="replace")
            if response.length:
                raise Refused("a page was cut short, or is too large")
            links = index_page.links_on(text, response.url)
        offered = [
            link._replace(url=relay.file(link.url)) if relay.mirror.is_private(link.url) else link for link in links
        ]
        body = index_page.listing(offered).encode()
        self._begin(200, {"Content-Type": "text/html; charset=utf-8", "Content-Length": str(len(body))})
        if self.command == "GET":
            self.wfile.write(body)

    def _send_file(self, url: str, suffix: str) -> None:
        """The suffix asks for a wheel's metadata alone."""
        parts, span = urlsplit(url), self.headers.get("Range", "")
        asked = {"Range": span} if re.fullmatch(r"bytes=[0-9]*-[0-9]*", span) else {}
        address = parts._replace(path=parts.path + suffix).geturl()
        with self.server.relay.mirror.open(address, self.command, asked) as response:
            if response.status not in (200, 206):
                self._pass_on_failure(response)
                return
            if _is_a_web_page(response):
                raise Refused(f"it sent a web page in the place of {index_page.file_name(url)}")
            headers = {name: response.headers[name] for name in _OF_A_FILE if name in response.headers}
            self._begin(response.status, {**headers, "Content-Type": "application/octet-stream"})
            shutil.copyfileobj(response, self.wfile, 1 << 20)

    def _pass_on_failure(self, response: HTTPResponse) -> None:
        """Its status alone. An error page may repeat the request."""
        if response.status not in (404, 405, 416):
            self.server.relay.complain(f"it answered with HTTP status {response.status}")
        self._begin(response.status if response.status >= 400 else 502)

    def _begin(self, status: int, headers: dict[str, str] | None = None) -> None:
        self.send_response_only(status)
        for name, value in (headers or {"Content-Length": "0"}).items():
            self.send_header(name, value)
        self.send_header("Connection", "close")
        self.end_headers()


def _read(response: HTTPResponse, limit: int) -> bytes:
    try:
        return response.read(limit)
    except (OSError, HTTPException) as error:
        raise Refused(why_unreachable(error)) from None


def _is_a_web_page(response: HTTPResponse) -> bool:
    """Such as a form to log in with, which may repeat the request. Some servers give that type to any file."""
    if response.headers.get_content_type() != "text/html":
        return False
    return response.status == 206 or response.peek(1).lstrip().startswith(b"<")
