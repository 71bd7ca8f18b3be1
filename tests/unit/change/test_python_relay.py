"""The relay between pip and a mirror with secrets, against servers on loopback."""

import base64
import datetime
import http.server
import os
import re
import signal
import ssl
import threading
import time
import urllib.error
import urllib.request
from contextlib import ExitStack

import pytest
from ansible_collections.gpulab.rocm.plugins.module_utils._advice.python.wheel_indexes import Install
from ansible_collections.gpulab.rocm.plugins.module_utils._change.python import python_mirror, python_relay
from ansible_collections.gpulab.rocm.plugins.module_utils._change.python.python_mirror import Mirror, Route
from ansible_collections.gpulab.rocm.plugins.module_utils._formats.text import urls
from ansible_collections.gpulab.rocm.plugins.module_utils._probe.fs.host import Host
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from unit.machine import in_a_child

TOKEN, LOGIN = "Zx81kQp0", "ada:s3cr3t"
BASIC = f"Basic {base64.b64encode(LOGIN.encode()).decode()}"
PAGE, WHEEL = f"/{TOKEN}/simple/a/", "a-1-py3-none-any.whl"
HTML = {"Content-Type": "text/html"}


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append((self.path, self.headers["Authorization"], self.headers["Range"]))
        status, headers, body = self.server.answers.get(self.path, (403, HTML, f"{self.path} {self.headers}"))
        self.send_response(status, self.path)
        for name, value in {"Content-Length": len(body), "X-Asked": self.path, **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_arguments):
        pass


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def serve(stack):
    def start(certificate=None):
        server = stack.enter_context(http.server.HTTPServer(("127.0.0.1", 0), Handler))
        server.asked, server.answers, server.url = [], {}, f"http://127.0.0.1:{server.server_port}"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            server.socket = context.wrap_socket(server.socket, server_side=True)
            server.url = f"https://localhost:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        stack.callback(server.shutdown)
        return server

    return start


@pytest.fixture
def relay_to(stack):
    def start(server, route=None, uid=None):
        typed = urls.split_mirror(server.url.replace("//", f"//{LOGIN}@") + f"/{TOKEN}/simple")
        mirror, index = Mirror(typed, route or Route(), ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)), f"{typed.url}/"
        relay = stack.enter_context(python_relay.running(mirror, [index], [], os.getuid() if uid is None else uid))
        return relay, relay.instead_of(Install([], index)).index_url

    return start


def get(url, method="GET", **headers):
    """The status, and all that came with it."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        response = opener.open(urllib.request.Request(url, headers=headers, method=method), timeout=20)
    except urllib.error.HTTPError as error:
        response = error
    with response:
        text = f"{response.reason}\n{response.headers}{response.read().decode()}"
    assert [secret for secret in (TOKEN, "s3cr3t", BASIC) if secret in text] == []
    return response.status, text


def link_on(index):
    return re.search('href="([^"#]*)', get(f"{index}a/")[1])[1]


@pytest.mark.parametrize(
    "markup",
    [
        '<a href="../../files/{wheel}">',
        '<a href="/{token}/files/{wheel}">',
        '<a href="{url}/{token}/files/{wheel}">',
        '<base href="{url}/{token}/files/"><a href="{wheel}">',
    ],
)
def test_a_file_comes_with_the_login_however_it_is_linked(serve, relay_to, markup):
    server = serve()
    server.answers[PAGE] = 200, HTML, f"<h1>{PAGE}</h1>" + markup.format(wheel=WHEEL, token=TOKEN, url=server.url)
    server.answers[f"/{TOKEN}/files/{WHEEL}"] = 200, {}, "PK"
    assert get(link_on(relay_to(server)[1]))[1].endswith("PK")
    assert {login for _path, login, _span in server.asked} == {BASIC}


def test_digests_notes_metadata_and_ranges_get_through(serve, relay_to):
    server, notes = serve(), 'data-requires-python="&gt;=3.9" data-yanked="" data-core-metadata="true"'
    server.answers[PAGE] = 200, HTML, f'<a href="/{WHEEL}?sig={TOKEN}#sha256=00" {notes}>'
    server.answers[f"/{WHEEL}.metadata?sig={TOKEN}"] = 200, {}, "Name: a"
    server.answers[f"/{WHEEL}?sig={TOKEN}"] = 206, {"Content-Range": "bytes 1-1/2"}, "K"
    index = relay_to(server)[1]
    assert f'{WHEEL}#sha256=00" {notes}>' in get(f"{index}a/")[1]
    assert get(f"{link_on(index)}.metadata")[1].endswith("Name: a")
    status, text = get(link_on(index), Range="bytes=1-")
    assert (status, "bytes 1-1/2" in text, server.asked[-1][2]) == (206, True, "bytes=1-")


@pytest.mark.parametrize("is_elsewhere", [False, True])
def test_a_redirect_is_followed_and_only_the_mirror_gets_the_login(serve, relay_to, is_elsewhere):
    server = serve()
    other = serve() if is_elsewhere else server
    server.answers[PAGE] = 302, {"Location": f"{other.url}/moved/{TOKEN}/"}, ""
    other.answers.update({f"/moved/{TOKEN}/": (200, HTML, f'<a href="{WHEEL}">')})
    other.answers[f"/moved/{TOKEN}/{WHEEL}"] = 200, {}, "PK"
    assert get(link_on(relay_to(server)[1]))[0] == 200
    assert {login for _path, login, _span in other.asked} == {None if is_elsewhere else BASIC}


@pytest.mark.parametrize(("folder", "is_kept"), [("packages", True), (TOKEN, False)])
def test_a_link_to_another_server_is_left_to_pip_unless_it_holds_a_secret(serve, relay_to, folder, is_kept):
    server, link = serve(), f"http://localhost:9/{folder}/{WHEEL}"
    server.answers[PAGE] = 200, HTML, f'<a href="{link}">'
    assert (link_on(relay_to(server)[1]) == link) == is_kept


def test_nothing_but_pages_and_their_files_is_forwarded(serve, relay_to):
    server = serve()
    index = relay_to(server)[1]
    odd = ["../", "%2e%2e/", "a/../../", "a/?next=/", "a/b/", f"a/{WHEEL}", "/", "../1/a/", f"../../file/0/{WHEEL}"]
    assert {get(index + path)[0] for path in odd} == {404}
    assert {get(f"{index}a/", method)[0] for method in ("POST", "PUT", "DELETE", "TRACE")} == {501}
    assert server.asked == []


def test_a_failure_is_told_without_the_servers_words(serve, relay_to):
    server = serve()
    server.answers[PAGE] = 200, HTML, f'<a href="{WHEEL}">'
    server.answers[PAGE + WHEEL] = 200, HTML, f"<form action={PAGE}>"
    relay, index = relay_to(server)
    assert (get(f"{index}b/")[0], get(link_on(index))[0]) == (403, 502)
    assert relay.in_plain_words(index) == (
        f"{server.url}/****/simple/ A request to the mirror failed: it answered with HTTP status 403."
    )


def test_another_account_gets_no_answer(serve, relay_to):
    server = serve()
    with pytest.raises((ConnectionError, urllib.error.URLError)):
        get(relay_to(server, uid=os.getuid() + 1)[1] + "a/")
    assert server.asked == []


def test_it_ends_with_a_run_that_is_killed(serve, relay_to, tmp_path):
    def killed():
        (tmp_path / "index").write_text(relay_to(server)[1])
        os.kill(os.getpid(), signal.SIGKILL)

    server = serve()
    os.waitpid(in_a_child(killed), 0)
    time.sleep(0.1)
    with pytest.raises((ConnectionError, urllib.error.URLError)):
        get((tmp_path / "index").read_text())


@pytest.mark.parametrize(("exempt", "is_asked"), [("other", True), ("127.0.0.1", False)])
def test_roots_proxy_is_used(serve, relay_to, exempt, is_asked, monkeypatch):
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    server, proxy = serve(), serve()
    get(relay_to(server, Route({"http": proxy.url, "no": exempt}))[1] + "a/")
    assert (bool(proxy.asked), bool(server.asked)) == (is_asked, not is_asked)


def self_signed(path):
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=localhost")
    days = [datetime.datetime.now(datetime.UTC) + datetime.timedelta(days) for days in (-1, 1)]
    draft = x509.CertificateBuilder(name, name, key.public_key(), 1, *days)
    signed = draft.add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), False).sign(
        key, hashes.SHA256()
    )
    pem = serialization.Encoding.PEM
    path.write_bytes(
        signed.public_bytes(pem)
        + key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    return str(path)


@pytest.mark.parametrize("is_trusted", [False, True])
def test_the_login_goes_only_to_a_server_whose_certificate_is_trusted(serve, relay_to, tmp_path, is_trusted):
    certificate = self_signed(tmp_path / "lab.pem")
    server = serve(certificate)
    relay, index = relay_to(server, Route(bundles=[certificate] * is_trusted))
    get(f"{index}a/")
    assert (bool(server.asked), "certificate is not trusted" in relay.in_plain_words("")) == (
        is_trusted,
        not is_trusted,
    )


@pytest.mark.parametrize(("mode", "is_taken"), [(0o644, True), (0o666, False)])
def test_the_systems_pip_settings_count_unless_others_can_alter_them(machine, monkeypatch, mode, is_taken):
    monkeypatch.setattr(os, "environ", {})
    machine.file("/etc/lab.pem").file("/etc/pip.conf", "[global]\ncert = /etc/lab.pem\nproxy = http://gate:1\n", mode)
    route = python_mirror.route_of(Host(str(machine.root)))
    assert (route.bundles, route.proxies.get("https")) == (
        (["/etc/lab.pem"], "http://gate:1") if is_taken else ([], None)
    )
