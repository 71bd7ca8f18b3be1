"""Fetches, verifies and unpacks a Tensile pack on the controller, once for the whole fleet."""

from __future__ import annotations

import functools
import hashlib
import http.client
import lzma
import os
import posixpath
import re
import shutil
import tarfile
import tempfile
import urllib.error
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any, NamedTuple

from ansible.module_utils.urls import open_url

from ..module_utils._change.files import locked, make_folders
from ..module_utils._formats.binary import tensile
from ..module_utils._formats.errors import Refused
from ..module_utils._formats.text import urls
from . import _archives
from ._checksums import digest, parse_checksum

_DAMAGE = (
    tarfile.TarError,
    zipfile.BadZipFile,
    EOFError,
    zlib.error,
    lzma.LZMAError,
    NotImplementedError,
    RuntimeError,
)


class Pack(NamedTuple):
    id: str  # of the files' contents, so that the same files in another wrapping are no change
    archive: Path  # a flat tar of one target's files


def default_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "gpulab-rocm" / "packs"


def prepare(
    src: str,
    checksum: str | None,
    target: str,
    max_bytes: int,
    cache: Path,
    inner_path: str = "",
    say: Callable[[str], None] = lambda _note: None,
) -> Pack:
    is_url = "://" in src
    shown = urls.shown(src) if is_url else src
    if is_url and not checksum:
        raise Refused(f"{shown} is a URL, so it needs a checksum.")
    expected = parse_checksum(checksum) if checksum else None
    if expected and not is_url and Path(src).is_dir():
        raise Refused(f"{src} is a folder, which has no checksum.")
    identity = repr((expected, None if is_url else _signature(Path(src)), target, max_bytes, inner_path))
    entry = cache / f"{target}-{hashlib.sha256(identity.encode()).hexdigest()[:24]}"
    announce = functools.partial(say, f"Fetching the pack {shown} for {target}, to the controller.")
    make_folders(str(cache))
    with locked(str(cache / "lock")):
        if not entry.exists():
            try:
                path = _download(src, expected, max_bytes, cache, announce) if is_url and expected else Path(src)
                if expected and not is_url:
                    _verify(path, expected)
                _unpack(path, entry, target, max_bytes, inner_path)
            except (ValueError, OSError, http.client.HTTPException, *_DAMAGE) as error:
                raise Refused(f"The pack {shown} was refused: {error}.") from None
    return Pack((entry / "id").read_text(), entry / "files.tar.gz")


def _signature(path: Path) -> list[tuple[str, int, int]]:
    paths = sorted(path.resolve().rglob("*")) if path.is_dir() else [path.resolve()]
    return [(str(each), each.lstat().st_size, each.lstat().st_mtime_ns) for each in paths]


def _verify(path: Path, expected: tuple[str, str]) -> None:
    found = digest(path, expected[0])
    if found != expected[1]:
        raise Refused(f"its {expected[0]} checksum is {found}, not {expected[1]}")


def _copy(source: IO[bytes], path: Path, limit: int) -> None:
    with path.open("wb") as stream:
        while chunk := source.read(1 << 20):
            if stream.tell() + len(chunk) > limit:
                raise Refused(f"it is larger than the stated size of {limit} bytes (max_size)")
            stream.write(chunk)


def _open(typed: str) -> Any:
    """urllib quotes a URL, or a part of one, in many of its errors."""
    url, login = urls.split_login(typed)
    try:
        if url.startswith("ftp:"):
            return open_url(typed, timeout=60)
        return open_url(url, timeout=60, **urls.login_arguments(login))
    except urllib.error.HTTPError as error:
        raise Refused(f"the server answered with HTTP status {error.code}") from None
    except urllib.error.URLError as error:
        reason = error.reason.strerror if isinstance(error.reason, OSError) else None
        raise Refused(f"it cannot be fetched: {reason or 'no answer that can be used'}") from None
    except (ValueError, http.client.InvalidURL):
        raise Refused("its URL is not valid; write spaces and other special characters as %XX") from None


def _download(url: str, expected: tuple[str, str], max_bytes: int, cache: Path, announce: Callable[[], None]) -> Path:
    path, partial = cache / expected[1], cache / "download.partial"
    if not path.exists():
        announce()
        try:
            with _open(url) as response:
                _copy(response, partial, max_bytes)
            _verify(partial, expected)
            partial.rename(path)
        finally:
            partial.unlink(missing_ok=True)
    return path


def _unpack(path: Path, entry: Path, target: str, max_bytes: int, inner_path: str) -> None:
    for killed in entry.parent.glob("unpacking-*"):  # the cache is locked, so no run is at work in these
        shutil.rmtree(killed)
    with tempfile.TemporaryDirectory(prefix="unpacking-", dir=entry.parent) as scratch:
        files = _choose_folder(_extract(path, Path(scratch), target, max_bytes), target, inner_path)
        result = Path(scratch, "result")
        result.mkdir()
        with tarfile.open(result / "files.tar.gz", "w:gz", compresslevel=1, dereference=True) as archive:
            for name, file in files.items():
                archive.add(file, name)
        listing = repr([(name, digest(file)) for name, file in files.items()])
        (result / "id").write_text(hashlib.sha256(listing.encode()).hexdigest())
        shutil.move(result, entry)


def _extract(path: Path, scratch: Path, target: str, max_bytes: int) -> dict[str, Path]:
    """The members that can belong to the target, each in a numbered scratch file."""
    files: dict[str, Path] = {}
    links: dict[str, str] = {}
    total = 0
    for index, member in enumerate(_archives.members(path)):
        total += member.size
        if total > max_bytes:
            raise Refused(f"it unpacks to more than the stated size of {max_bytes} bytes (max_size)")
        name = posixpath.basename(member.name)
        if not tensile.is_tensile_file(name) or tensile.target_in_name(name) not in (target, None):
            continue
        if member.link is not None:
            links[member.name] = member.link
        elif stream := member.open():
            with stream:
                files[member.name] = scratch / str(index)
                _copy(stream, files[member.name], member.size)
    for name, link in links.items():
        if link not in files:
            raise Refused(f"{name} is only a link to {link}, and a renamed file is still another target's code")
        files[name] = files[link]
    return files


def _choose_folder(files: dict[str, Path], target: str, inner_path: str) -> dict[str, Path]:
    folders = sorted({posixpath.dirname(name) for name in files if tensile.target_in_name(name) == target})
    folders = [each for each in folders if inner_path.strip("/") in each and not re.search("hip(blas|sparse)lt", each)]
    if not folders:
        raise Refused(f"it holds no rocBLAS Tensile files for {target}")
    if len(folders) > 1:
        raise Refused(f"it holds {target} in several folders ({', '.join(folders)}); choose one with inner_path")
    return {
        posixpath.basename(name): file for name, file in sorted(files.items()) if posixpath.dirname(name) == folders[0]
    }
