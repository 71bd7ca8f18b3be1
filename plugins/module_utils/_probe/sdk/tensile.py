"""Which targets a Tensile directory covers, resolved as rocBLAS resolves it."""

from __future__ import annotations

import os
import posixpath
import stat
from contextlib import suppress
from dataclasses import replace
from typing import Collection, Iterable, TypedDict, cast

from ..._formats import gfx
from ..._formats.binary import tensile
from ..._formats.errors import FormatError, Refused
from ..._model.managed import decode_record
from ..._model.tensile import Coverage, Tensile
from ..fs import tap
from ..fs.host import Entry, Host, Problem
from .tensile_set import coverage, read_rows

_CHUNK = 1 << 20
_MAX_TARGETS, _MAX_MISSING = 128, 2048


class FileEntry(TypedDict, total=False):
    size: int
    mtime: int
    sha256: str


class Manifest(TypedDict, total=False):
    """As it is stored. Only `files` is checked, since the rest is only compared."""

    schema: int
    gfx: str
    source: str
    fingerprint: str | None
    rocblas_version: str | None
    for_any_gpu: bool
    unverified: list[str]
    files: dict[str, FileEntry]


def search_order(name: str) -> tuple[str, ...]:
    """rocBLAS's own, from the folder of its library."""
    return "../../Tensile/library", "library", f"../{name}/library", "../Tensile/library", f"{name}/library"


def find_directory(host: Host, library_folder: str, name: str) -> str | None:
    return host.first(*(f"{library_folder}/{candidate}" for candidate in search_order(name)))


def holds_files(host: Host, path: str) -> bool:
    """Without GPU code, there is at most what someone added by hand to a rocBLAS that is gone."""
    return any(tensile.is_code(name) and host.exists(f"{path}/{name}") for name in host.names(path))


def directory_under(host: Host, path: str) -> str:
    """A directory that a user named, or the Tensile directory of the install that they named."""
    if not host.is_dir(path):
        raise Refused(f"path: {path} is not a directory.")
    inner = (
        "library",
        "rocblas/library",
        "lib/rocblas/library",
        "lib64/rocblas/library",
        "bin/rocblas/library",
        "rocblas/lib/library",
    )
    found = path if holds_files(host, path) else host.first(*(f"{path}/{folder}" for folder in inner)) or path
    return host.real(found) or found


def probe(host: Host, path: str, packaged: set[str] | None = None, only: Collection[str] | None = None) -> Tensile:
    """`packaged` holds the names that packages own, where that is known. `only` names the targets to read."""
    if not path or only == () or not host.exists(path):
        return Tensile(path, {})
    with host.guard(path):
        files, folders = listing(host, path)
        # A set that can be used has its helper kernels.
        named = {tensile.target_in_name(name) or "" for name in files if only is None or name.startswith("Kernels")}
        found = {*named, *folders} - {""}
        has_a_family = any(target.endswith("-generic") for target in found)  # its set serves in spite of a dead link
        dead = {} if has_a_family or only is not None else _dead_links(host, path, files, folders)
        if len(found | dead.keys()) > _MAX_TARGETS:
            raise FormatError(f"it has files for more than {_MAX_TARGETS} targets")
        targets = {}
        for target in sorted(found | dead.keys() if only is None else found.intersection(only), key=gfx.sort_key):
            if target in folders and only is not None:  # whose it is, and how old, does not bear on loading it
                targets[target] = coverage(host, folders[target], target, listing(host, folders[target])[0])
            elif target in folders:
                targets[target] = _folder_coverage(host, path, folders[target], target, files, packaged)
            else:
                targets[target] = _with_dead_links(coverage(host, path, target, files, packaged), dead.get(target, []))
            if target in gfx.SUSPECT_TUNED and only is None:
                targets[target] = _with_identity(host, path, target, targets[target])
            if sum(len(each.missing) + len(each.strays) for each in targets.values()) > _MAX_MISSING:
                last = targets[target]
                targets[target] = replace(last, missing=last.missing[:3], strays=last.strays[:3])
                host.problems.setdefault(path, Problem(f"its sets lack more than {_MAX_MISSING} files", False))
        return Tensile(path, targets)
    return Tensile(path, None)


def listing(host: Host, path: str) -> tuple[set[str], dict[str, str]]:
    """A directory's files, and for each target the folder that replaces it."""
    files, found = set(), []
    for entry in host.entries(path):
        if entry.is_symlink() and not host.exists(f"{path}/{entry.name}"):
            continue
        match = entry.name.startswith("gfx") and tensile.TARGET_FOLDER.fullmatch(entry.name)
        if match:
            found.append((("-xnack+", "-strict", None, "-xnack-").index(match[2]), match[1], entry.name))
        elif entry.is_symlink() or entry.is_file():
            files.add(entry.name)
    return files, {target: f"{path}/{name}" for _rank, target, name in sorted(found)}


def read_manifest(host: Host, folder: str) -> Manifest | None:
    """None for a folder that is not ours."""
    try:
        manifest = decode_record(host.read_bytes(f"{folder}/{tensile.MANIFEST}"), tensile.MANIFEST_SCHEMA)
    except (FileNotFoundError, NotADirectoryError):
        return None
    files = manifest.get("files")
    if not isinstance(files, dict) or not all(
        isinstance(entry, dict) and "/" not in name for name, entry in files.items()
    ):
        raise FormatError("its list of files is damaged")
    return cast(Manifest, manifest)


def damaged_files(host: Host, folder: str, manifest: Manifest) -> list[str]:
    """By size and time, in whole seconds, which is what survives an image layer."""
    found = {entry.name: entry.stat(follow_symlinks=False) for entry in host.entries(folder)}
    return [
        name
        for name, entry in manifest["files"].items()
        if name not in found
        or not stat.S_ISREG(found[name].st_mode)
        or (found[name].st_size, int(found[name].st_mtime)) != (entry.get("size"), entry.get("mtime"))
    ]


def altered_files(host: Host, folder: str, manifest: Manifest) -> list[str]:
    """By content. A file that cannot be read counts, and so does all past the size that a set can have."""
    import hashlib  # OpenSSL takes long to load, and `gpulab-rocm run` needs no digest

    altered, budget = [], tensile.MAX_SET_BYTES
    for name, entry in manifest["files"].items():
        digest = hashlib.sha256()
        with suppress(OSError, FormatError), host.open(f"{folder}/{name}") as stream:
            size = stream.seek(0, os.SEEK_END)
            stream.seek(0)
            budget -= size
            for _start in range(0, size if budget >= 0 else 0, _CHUNK):
                digest.update(stream.read(_CHUNK))
        if digest.hexdigest() != entry.get("sha256"):
            altered.append(name)
    return altered


def files_of_the_set(host: Host, folder: str, target: str) -> set[str]:
    """What a folder's own master refers to, for when its manifest cannot say which files are ours."""
    master = tensile.master_name(target, host.names(folder)) or f"TensileLibrary_lazy_{target}.dat"
    rows = read_rows(host, f"{folder}/{master}") if tensile.is_lazy(master) else None
    return {master, *tensile.possible_files(target, master, tensile.stems_in(rows or []))}


def fingerprint(host: Host, path: str) -> str | None:
    """Changes whenever a package replaces the directory's files. None when only additions are left."""
    rows, folders = [], [path]
    for entry in host.entries(path):
        inner: Iterable[Entry] = [entry]
        if entry.is_dir(follow_symlinks=False):
            ours = entry.name.startswith(".") or host.exists(f"{path}/{entry.name}/{tensile.MANIFEST}")
            inner = [] if ours else host.entries(f"{path}/{entry.name}")
            folders += [] if ours else [f"{path}/{entry.name}"]
        for each in inner:
            if each.name.startswith("TensileLibrary") and each.name.endswith(tensile.INDEX_SUFFIXES):
                status = each.stat(follow_symlinks=False)
                rows.append((each.name, status.st_size, int(status.st_mtime)))
    has_a_set = rows and any(holds_files(host, folder) for folder in folders)
    return tap.digest(rows) if has_a_set else None


def is_stale(manifest: Manifest, current_fingerprint: str | None) -> bool:
    """Whether a folder has to be made again. 1.2.0's copy of a single master gave some GPUs another's kernels."""
    is_copy = tensile.is_generic_source(str(manifest.get("source"))) and not any(
        map(tensile.is_lazy, manifest["files"])
    )
    return manifest.get("fingerprint") != current_fingerprint or (is_copy and not manifest.get("for_any_gpu"))


def library_of(host: Host, path: str) -> str | None:
    """The librocblas that a Tensile directory lies beside."""
    return host.first(*(f"{path}/{up}/librocblas.so*" for up in ("../..", "../../..", "..")))


def tuned_digest(host: Host, path: str, target: str, pack_id: str | None) -> str:
    """Names a target's tuned kernels together with their rocBLAS, whether or not a folder of ours hides them."""
    names, folders = listing(host, path)
    paths = [f"{path}/{name}" for name in sorted(names) if tensile.target_in_name(name) == target]
    if target in folders and not host.exists(f"{folders[target]}/{tensile.MANIFEST}"):
        paths += host.glob(f"{folders[target]}/*")
    statuses = filter(None, map(host.stat, filter(None, [*paths, library_of(host, path)])))
    stamps = [(status.st_size, int(status.st_mtime)) for status in statuses]
    return tap.digest((path, fingerprint(host, path), pack_id, stamps))


def _with_identity(host: Host, path: str, target: str, found: Coverage) -> Coverage:
    status = host.stat(path)
    digest = tuned_digest(host, path, target, tensile.pack_in_source(found.source))
    return replace(found, digest=digest, changed=int(status.st_ctime) if status else None)


def leftovers(host: Host, recorded: Iterable[str]) -> list[str]:
    """The folders we added whose rocBLAS has been removed."""
    found = []
    for folder in recorded:
        base = posixpath.dirname(folder)
        with host.guard(base):
            if (not host.exists(base) and base not in host.problems) or fingerprint(host, base) is None:
                found.append(folder)
    return found


def _dead_links(host: Host, path: str, files: set[str], folders: dict[str, str]) -> dict[str, list[str]]:
    """By target, the links that lead nowhere, in the place of its folder or its master."""
    dead: dict[str, list[str]] = {}
    for name in sorted(set(host.names(path)) - files):
        target = name if name in gfx.TARGETS else tensile.target_in_name(name)
        if target and target not in folders and (name == target or name.startswith("TensileLibrary_lazy_")):
            dead.setdefault(target, []).append(name)
    return dead


def _with_dead_links(found: Coverage, links: list[str]) -> Coverage:
    """rocBLAS passes over them. One that has the folder's name keeps ours from being added."""
    if not links or found.complete is not False or found.origin != "foreign":
        return found
    missing = found.missing if found.strays else [f"{link} (a link that cannot be followed)" for link in links]
    return replace(found, missing=missing, strays=[*links, *found.strays])


def _ours(host: Host, folder: str, target: str, files: set[str]) -> Coverage:
    return replace(coverage(host, folder, target, files, files), origin="managed", borrowed_from=None, strays=[])


def _folder_coverage(
    host: Host, base: str, folder: str, target: str, base_files: set[str], packaged: set[str] | None
) -> Coverage:
    with host.guard(folder):
        files = listing(host, folder)[0]
        try:
            manifest = read_manifest(host, folder)
        except FormatError as error:
            found = _ours(host, folder, target, files)
            return replace(found, complete=False, missing=[f"{tensile.MANIFEST} ({error})"])
        if manifest is None:
            hides_a_set = not base_files.isdisjoint(tensile.helper_names(target))  # no package does that to its own
            found = coverage(host, folder, target, files, set() if hides_a_set else packaged)
            is_stray = found.origin == "foreign" and (found.complete is False or found.borrowed_from)
            return replace(found, strays=[posixpath.basename(folder)] if is_stray else [])
        found = _ours(host, folder, target, files)
        missing = sorted({*found.missing, *damaged_files(host, folder, manifest)})
        source = str(manifest.get("source"))
        hides_on_purpose = source == tensile.GENERIC_SOURCE + target
        made_for = manifest.get("rocblas_version")
        superseded = not hides_on_purpose and coverage(host, base, target, base_files).is_sound
        return replace(
            found,
            complete=found.complete and not missing,
            tuned=found.tuned and not tensile.is_generic_source(source),
            missing=missing,
            source=source,
            stale=superseded or is_stale(manifest, fingerprint(host, base)),
            superseded=superseded,
            made_for=str(made_for) if made_for else None,
        )
    return Coverage(None, None, "package", [])
