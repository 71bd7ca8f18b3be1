"""A password or token in a URL is in no message, plan, diff or record."""

import base64
import http.server
import json
import threading

import pytest
from ansible_collections.gpulab.rocm.plugins.module_utils._formats.errors import Refused
from ansible_collections.gpulab.rocm.plugins.module_utils._formats.text import urls
from ansible_collections.gpulab.rocm.plugins.plugin_utils import _packs, _secrets, _variables

pytestmark = pytest.mark.sweep
SHAPES = [
    "http://ada:s3cr3t@{}/p.zip",
    "http://s3cr3t@{}/p.zip",
    "http://ada:s3cr3t/x@y#s3cr3t@{}/p.zip",
    "http://ada:s3cr3t s3cr3t@{}/p.zip",
    "http://{}/p.zip?token=s3cr3t",
    "http://{}/p.zip?to=a@b&s3cr3t",
    "http://{}/a b.zip?token=s3cr3t",
    "http://{}/s3cr3t/p.zip",
    "htp://ada:s3cr3t@{}/p.zip",
]


@pytest.fixture(scope="module")
def server():
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.logins.append(self.headers.get("Authorization"))
            self.send_error(403, f"No entry to {self.path}")

        def log_message(self, *_arguments):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.logins = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("checksum", [None, "0" * 64])
@pytest.mark.parametrize("shape", [shape for shape in SHAPES if "x@y#" not in shape])
def test_a_packs_errors(server, tmp_path, shape, checksum):
    with pytest.raises(Refused) as refused:
        _packs.prepare(shape.format(f"127.0.0.1:{server.server_port}"), checksum, "gfx906", 100, tmp_path)
    assert "s3cr3t" not in str(refused.value)


def test_a_packs_login_reaches_its_server(server, tmp_path):
    with pytest.raises(Refused, match=r"127\.0\.0\.1:[0-9]+/p\.zip .* 403"):
        _packs.prepare(f"http://ada:a%40b/c@127.0.0.1:{server.server_port}/p.zip", "0" * 64, "gfx906", 100, tmp_path)
    assert server.logins[-1] == f"Basic {base64.b64encode(b'ada:a@b/c').decode()}"


@pytest.mark.parametrize("shape", SHAPES)
def test_a_packs_url_is_in_no_plan_and_still_reaches_the_module(machine, shape):
    url = shape.format("127.0.0.1:9")
    with pytest.raises(Refused) as refused:
        machine.gpus("gfx906").rocm().plan("tensile", rocm_tensile_packs=[{"gfx": 906, "src": url}])
    given = {"rocm_tensile_packs": [{"gfx": 906, "src": url, "checksum": "0" * 64}]}
    variables = _variables.validate(given)
    plan = _secrets.conceal(machine.plan("tensile", **given), lambda: variables)
    assert "s3cr3t" not in f"{refused.value} {json.dumps(plan)}"
    assert _secrets.reveal(plan["folders"][0], lambda: variables)["src"] == url


@pytest.mark.parametrize("shape", [shape for shape in SHAPES if "/s3cr3t/" not in shape])
def test_a_mirrors_login_is_in_no_plan(machine, shape):
    given = {"rocm_sdk_source": "amd", "rocm_sdk_mirror": shape.format("127.0.0.1:9")}
    try:
        said = json.dumps(
            _secrets.conceal(machine.gpus("gfx1100").plan("sdk", **given), lambda: _variables.validate(given))
        )
    except Refused as error:
        said = str(error)
    assert ("s3cr3t" in said, "rocm_sdk_mirror" in said) == (False, True)


@pytest.mark.parametrize(
    ("url", "login"),
    [
        ("http://h:80/a@b/c", None),
        ("http://h/p?to=a@b", None),
        ("http://[::1]:80/p", None),
        ("http://u:p@h:80/a@b/c", "u:p"),
        ("http://u@x:p@ss@h", "u@x:p@ss"),
        ("http://u:p/w@[::1]/p", "u:p/w"),
    ],
)
def test_where_a_login_ends(url, login):
    assert urls.split_login(url) == (url.replace(f"{login}@", ""), login)


def test_another_programs_message():
    assert urls.hide("Failed to fetch https://u:s3cr3t@h/p?token=s3cr3t 401. Why? See a=b") == (
        "Failed to fetch https://****@h/p?**** 401. Why? See a=b"
    )
