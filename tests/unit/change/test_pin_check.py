"""What an index on loopback is found to have, before anything is fetched."""

import functools
import http.server
import threading

import pytest
from ansible_collections.gpulab.rocm.plugins.module_utils._advice.python.wheel_indexes import Install
from ansible_collections.gpulab.rocm.plugins.module_utils._change.python.pin_check import downloads
from ansible_collections.gpulab.rocm.plugins.module_utils._formats.errors import Absent
from ansible_collections.gpulab.rocm.plugins.module_utils._index_module import Index

PIN = "torch[device-gfx1031]==2.14.0+rocm10.1.0"


@pytest.fixture
def index(machine):
    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_arguments):
            self.server.logins.append((self.headers["Host"].partition(":")[0], "Authorization" in self.headers))

    machine.file("/torch/torch-2.14.0+rocm10.1.0-cp312-cp312-linux_x86_64.whl", "1234")
    machine.file("/torch/torch-2.14.0-cp313-cp313-linux_x86_64.whl")
    with http.server.HTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=machine.root)) as server:
        server.logins, server.url = [], f"http://127.0.0.1:{server.server_port}/"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def survey(index, python="3.12", pins=(PIN,), **more):
    return downloads([Install(pins, index.url, **more), Install(["jax==0.11.1"])], python, Index(index.url, "a:b"))


def test_the_pins_sizes_and_those_of_the_dependencies_that_are_there(machine, index):
    machine.file("/rocm-sdk-core/rocm_sdk_core-10.1.0-py3-none-linux_x86_64.whl", "12")
    found = survey(index, brings=["rocm-sdk-core==10.1.0", "rocm-sdk-libraries==10.1.0"])
    assert found == [("torch 2.14.0+rocm10.1.0", 4), ("rocm_sdk_core 10.1.0", 2)]


def test_a_pin_that_is_not_there_is_named_with_what_is(index):
    with pytest.raises(Absent, match=r"no torch 2.14.0\+rocm10.1.0 for Python 3.13. Of other versions it has 2.14.0\."):
        survey(index, "3.13")
    with pytest.raises(Absent, match="has no torchaudio"):
        survey(index, pins=["torchaudio==2.11.0"])


@pytest.mark.parametrize(
    ("start", "size", "more"), [("http://localhost:{}/", 4, [("localhost", False)]), ("file://{1}/", None, [])]
)
def test_a_link_to_elsewhere_gets_no_login_and_opens_no_file(machine, index, start, size, more):
    link = start.format(index.server_port, machine.root) + "torch/torch-2.14.0+rocm10.1.0-cp312-cp312-linux_x86_64.whl"
    machine.file("/torch/index.html", f'<a href="{link}">')
    assert ([each.size for each in survey(index)], index.logins) == ([size], [("127.0.0.1", True), *more])
