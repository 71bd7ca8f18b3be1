import functools
import hashlib
import http.server
import io
import shutil
import subprocess
import tarfile
import threading
import zipfile

import pytest
from ansible_collections.gpulab.rocm.plugins.module_utils._formats.errors import Refused
from ansible_collections.gpulab.rocm.plugins.plugin_utils import _packs

from unit import binaries

FILES = binaries.tensile_set("gfx906")
BSDTAR = {
    "7z": ["--format=7zip"],
    "pkg.tar.zst": ["--zstd"],
    "cpio.xz": ["--format=newc", "--xz"],
    "tar.gz": ["-z"],
    "whl": ["--format=zip"],
}


@pytest.fixture
def folder(tmp_path):
    for inner, files in {
        "any name/rocblas/library": {**FILES, **binaries.tensile_set("gfx900")},
        "hipblaslt/library": FILES,
    }.items():
        (tmp_path / "pack" / inner).mkdir(parents=True)
        for name, data in files.items():
            (tmp_path / "pack" / inner / name).write_bytes(data)
    return tmp_path / "pack"


@pytest.fixture
def prepare(tmp_path):
    return lambda src, checksum=None, limit=1 << 20, **more: _packs.prepare(
        str(src), checksum, "gfx906", limit, tmp_path / "cache", **more
    )


def contents(pack):
    with tarfile.open(pack.archive) as archive:
        return {member.name: archive.extractfile(member).read() for member in archive}


@pytest.mark.parametrize("kind", [*BSDTAR, "deb"])
def test_every_wrapping_gives_the_same_pack(folder, prepare, kind):
    archive = folder.parent / f"pack.{kind}"
    if not shutil.which("dpkg-deb" if kind == "deb" else "bsdtar"):
        pytest.skip("the program that makes this format is not installed")
    if kind == "deb":
        (folder / "DEBIAN").mkdir(mode=0o755)
        (folder / "DEBIAN/control").write_text(
            "Package: p\nVersion: 1\nArchitecture: all\nMaintainer: none\nDescription: p\n"
        )
    command = (
        ["dpkg-deb", "-b", folder, archive]
        if kind == "deb"
        else ["bsdtar", *BSDTAR[kind], "-cf", archive, "-C", folder, "."]
    )
    subprocess.run(command, check=True, capture_output=True)
    assert contents(prepare(archive)) == FILES
    assert prepare(archive).id == prepare(folder).id


def test_a_zip_from_windows(tmp_path, prepare):
    with zipfile.ZipFile(tmp_path / "p.zip", "w") as archive:
        for name, data in FILES.items():
            archive.writestr(f"library\\{name}", data)
    assert contents(prepare(tmp_path / "p.zip")) == FILES


@pytest.mark.parametrize("zstd", [False, True])
@pytest.mark.parametrize(
    ("name", "kind", "link", "why"),
    [
        ("../x", tarfile.REGTYPE, "", "leads outside"),
        ("/etc/x", tarfile.REGTYPE, "", "leads outside"),
        ("a/x", tarfile.SYMTYPE, "../../x", "leads outside"),
        ("a/x", tarfile.SYMTYPE, "/etc", "leads outside"),
        ("a/x", tarfile.LNKTYPE, "../x", "leads outside"),
        ("Kernels.so-000-gfx906.hsaco", tarfile.SYMTYPE, "Kernels.so-000-gfx900.hsaco", "only a link"),
        ("README", tarfile.REGTYPE, "", "no rocBLAS Tensile files for gfx906"),
    ],
)
def test_bad_members(tmp_path, prepare, name, kind, link, why, zstd):
    member, data = tarfile.TarInfo(name), io.BytesIO()
    member.type, member.linkname = kind, link
    with tarfile.open(fileobj=data, mode="w") as archive:
        archive.addfile(member)
    if zstd and not shutil.which("bsdtar"):
        pytest.skip("bsdtar is not installed")
    (tmp_path / "p").write_bytes(binaries.zstandard.compress(data.getvalue()) if zstd else data.getvalue())
    with pytest.raises(Refused, match=why):
        prepare(tmp_path / "p")
    assert list((tmp_path / "cache").iterdir()) == []


@pytest.mark.parametrize("kind", ["gztar", "xztar", "bztar", "zip"])
def test_an_archive_that_is_cut_short_anywhere(folder, prepare, tmp_path, kind):
    archive = tmp_path / shutil.make_archive(tmp_path / "p", kind, folder)
    whole = archive.read_bytes()
    for size in range(len(whole) - 1, 0, -37):
        archive.write_bytes(whole[:size])
        with pytest.raises(Refused, match="was refused"):
            prepare(archive)


def test_size_and_ambiguity(folder, prepare, tmp_path):
    with pytest.raises(Refused, match="stated size"):
        prepare(folder, limit=500)
    shutil.copytree(folder / "any name", folder / "older")
    with pytest.raises(Refused, match="inner_path"):
        prepare(folder)
    assert contents(prepare(folder, inner_path="older")) == FILES


def test_a_url_is_verified_and_fetched_once(folder, prepare, tmp_path):
    requests = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_arguments):
            requests.append(self.path)

    digest = hashlib.sha256((tmp_path / shutil.make_archive(tmp_path / "p", "zip", folder)).read_bytes()).hexdigest()
    with http.server.HTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/p.zip"
        with pytest.raises(Refused, match="needs a checksum"):
            prepare(url)
        with pytest.raises(Refused, match=f"checksum is {digest}"):
            prepare(url, "0" * 64)
        packs = {prepare(url, typed) for typed in (f"sha256:{digest}", f" {digest.upper()}\n", f"{digest}  p.zip")}
        server.shutdown()
    assert (len(packs), len(requests)) == (1, 2)


def test_a_download_is_announced_once_and_before_it_begins(tmp_path):
    (tmp_path / "served").mkdir()
    with zipfile.ZipFile(tmp_path / "served/p.zip", "w") as archive:
        for name, data in binaries.tensile_set("gfx906").items():
            archive.writestr(name, data)
    digest, events = hashlib.sha256((tmp_path / "served/p.zip").read_bytes()).hexdigest(), []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_arguments):
            events.append("request")

    with http.server.HTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=tmp_path / "served")) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/p.zip"
        for limit in (1 << 20, 2 << 20):  # the second is unpacked anew, from the cached download
            _packs.prepare(url, digest, "gfx906", limit, tmp_path / "cache", say=events.append)
        server.shutdown()
    assert [each.split()[0] for each in events] == ["Fetching", "request"]
