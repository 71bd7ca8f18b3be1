"""Where a target's Tensile files come from: a sibling's, retargeted, or a pack's, checked."""

from __future__ import annotations

import functools
import io
import posixpath
from typing import BinaryIO, Iterable, Iterator, NamedTuple

from ..._formats import gfx
from ..._formats.binary import bundle, elf, tensile
from ..._formats.errors import FormatError, Refused
from ..._probe.fs.host import Host
from ..._probe.sdk import tensile as tensile_probe
from ..._probe.sdk.tensile_set import missing_files
from .tensile_folder import Content

_CHUNK = 1 << 20
_BUNDLE_HEAD = 1 << 16
_ARGUMENTS_UNKNOWN = (
    "Whether its kernels take the arguments that this rocBLAS passes cannot be told; run the smoke test."
)


class Source(NamedTuple):
    files: dict[str, Content]
    unverified: list[str]


def retarget(host: Host, base: str, donor: str, target: str, generic: bool = False) -> Source:
    """`generic` leaves out the tuned kernels. The donor can then be the target itself."""
    flat, folders = tensile_probe.listing(host, base)
    is_hidden_by_ours = host.exists(f"{base}/{donor}/{tensile.MANIFEST}") and tensile.master_name(donor, flat)
    folder = base if is_hidden_by_ours else folders.get(donor, base)
    names = flat if folder == base else tensile_probe.listing(host, folder)[0]
    master = tensile.master_name(donor, names) or ""
    if not master.endswith(".dat"):
        raise Refused(f"{folder}/{master} is not MessagePack, so it cannot be rewritten.")
    if tensile.is_lazy(master):
        data = host.read_bytes(f"{folder}/{master}", tensile.MAX_MASTER_BYTES)
        data = tensile.generic_master(data) if generic else data
        members, data = _members(donor, master, data, names), tensile.retarget_master(data, donor, target)
    else:
        data = host.read_bytes(f"{folder}/{master}", tensile.MAX_SINGLE_MASTER_BYTES)
        # The tuned code comes too: a process that has loaded the package's master for another GPU asks for it here.
        code = (name for name in names if name.endswith(tensile.CODE_SUFFIXES))
        members = sorted(name for name in code if tensile.target_in_name(name) == donor)
        data = tensile.generic_single_master(data)
    _check_readable(host, folder, members)
    files = {master.replace(donor, target): _fixed(data)}
    for name in members:
        reader = _retargeted_code if name.endswith(tensile.CODE_SUFFIXES) and donor != target else _copied
        files[name.replace(donor, target)] = functools.partial(reader, host, f"{folder}/{name}", donor, target)
    return Source(files, [])


def pack(host: Host, base: str, pack_host: Host, target: str, generic: bool = False) -> Source:
    """`pack_host` has the pack's files at its root."""
    names = tensile_probe.listing(pack_host, "/")[0]
    installed = tensile_probe.listing(host, base)[0]
    code = {name: _code_object(pack_host, f"/{name}") for name in sorted(names) if name.endswith(tensile.CODE_SUFFIXES)}
    for name, found in code.items():
        if found is None or gfx.processor(found.target) != target:
            held = f"{gfx.processor(found.target)} code" if found else "no GPU code"
            raise Refused(f"The pack is not for {target}: {name} holds {held}, whatever its name says.")
    master = tensile.master_name(target, names)
    if master:
        data = pack_host.read_bytes(f"/{master}", tensile.MAX_MASTER_BYTES) if tensile.is_lazy(master) else b""
    else:
        master, data = f"TensileLibrary_lazy_{target}.dat", _generic_master(host, base, installed, target)
    try:
        stems = tensile.shard_stems(master, data) if data else []
    except FormatError as error:
        raise Refused(f"The pack's {master} is damaged: {error}.") from None
    missing = missing_files(pack_host, "/", target, master, stems, names)
    if missing:
        raise Refused(
            f"The pack is incomplete for {target}: it lacks {len(missing)} file(s), such as {', '.join(missing[:3])}."
        )
    unverified = _check_fit(host, base, installed, pack_host, master, code)

    if generic and not (data and master.endswith(".dat")):
        raise Refused(f"The pack's {master} is not a lazy master in MessagePack, so it cannot be rewritten.")
    data = tensile.generic_master(data) if generic else data
    members = _members(target, master, data, names) if data else [master, *code]
    files: dict[str, Content] = {name: functools.partial(_copied, pack_host, f"/{name}") for name in members}
    if data:
        files[master] = _fixed(
            tensile.retarget_master(data, target, target) if _may_go_unmatched(target, master) else data
        )
    else:
        unverified.append("Its master is not lazy, so it was not decoded, and a missing code object would go unseen.")
    return Source(files, unverified)


def _check_readable(host: Host, folder: str, names: list[str]) -> None:
    """Before any change, and in check mode too."""
    size = 0
    for name in names:
        try:
            with host.open(f"{folder}/{name}") as stream:
                size += stream.seek(0, 2)
        except FormatError as error:
            raise Refused(f"{folder}/{name} is {error}.") from None
    if size > tensile.MAX_SET_BYTES:
        raise Refused(f"The donor's files in {folder} are larger than the limit of {tensile.MAX_SET_BYTES >> 30} GiB.")


def _may_go_unmatched(target: str, master: str) -> bool:
    """rocBLAS would pass over the tuned kernels built for it. Only later releases recognise the gfx11 APUs."""
    return master.endswith(".dat") and (gfx.TARGETS[target].apu or tensile.is_never_matched(target))


def _members(target: str, master: str, data: bytes, names: set[str]) -> list[str]:
    return sorted(names & tensile.possible_files(target, master, tensile.shard_stems(master, data)))


def _generic_master(host: Host, base: str, installed: set[str], target: str) -> bytes:
    """Builds for targets that Tensile does not know can lack a master. The generic part of any master will do."""
    name = min((each for each in installed if tensile.is_lazy(each) and each.endswith(".dat")), default=None)
    if not name:
        raise Refused("The pack has no master file (TensileLibrary_lazy_<gfx>.dat).")
    generic = tensile.generic_master(host.read_bytes(f"{base}/{name}", tensile.MAX_MASTER_BYTES))
    return tensile.retarget_master(generic, tensile.target_in_name(name) or target, target)


def _check_fit(
    host: Host, base: str, installed: set[str], pack_host: Host, master: str, code: dict[str, elf.CodeObject | None]
) -> list[str]:
    """Refuse what this rocBLAS plainly cannot load, judging by its own files. Returns what stays unknown."""
    masters = [name for name in installed if name.startswith(("TensileLibrary_lazy", "TensileLibrary."))]
    if not masters:
        return ["The directory has no packaged files to compare the pack with.", _ARGUMENTS_UNKNOWN]
    if tensile.is_lazy(master) and not any(map(tensile.is_lazy, masters)):
        raise Refused(
            "The pack is for a newer rocBLAS: it has a lazy master, and this rocBLAS was built with a single one."
        )
    if master.endswith(".yaml") != masters[0].endswith(".yaml"):
        raise Refused(f"The pack's {master} is in another format than this rocBLAS reads ({masters[0]}).")

    samples = [
        f"{base}/{min(found)}"
        for found in ([n for n in installed if n.endswith(s)] for s in tensile.CODE_SUFFIXES)
        if found
    ]
    newest = max((found.version for found in (_code_object(host, path) for path in samples) if found), default=None)
    brought = max((found.version for found in code.values() if found), default=0)
    if newest and brought > newest:
        raise Refused(
            f"The pack is for a newer ROCm: its code objects are version {brought}, this rocBLAS's at most {newest}."
        )
    compressed = any(_is_bundle(pack_host, f"/{name}") for name in code)
    if (
        compressed
        and any(path.endswith(".co") for path in samples)
        and not any(_is_bundle(host, path) for path in samples)
    ):
        raise Refused("The pack is for a newer ROCm: its code objects are compressed, and this rocBLAS's are not.")

    ours, theirs = _generic_shards(installed), _generic_shards(pack_host.names("/"))
    for stem in sorted(ours.keys() & theirs.keys()):
        needed, present = _solution_keys(host, f"{base}/{ours[stem]}"), _solution_keys(pack_host, f"/{theirs[stem]}")
        if present and needed - present:
            lacking = ", ".join(sorted(needed - present)[:5])
            raise Refused(f"The pack is for another rocBLAS version: its solutions lack {lacking}.")
        if needed and present:  # an empty shard shows nothing
            return [_ARGUMENTS_UNKNOWN]
    return ["It shares no shard with this rocBLAS, so their formats could not be compared.", _ARGUMENTS_UNKNOWN]


def _generic_shards(names: Iterable[str]) -> dict[str, str]:
    """An index of each kind of problem. From 7.14 their names end in a target."""
    indexes = (name for name in sorted(names) if tensile.is_generic(name) and name.endswith(".dat"))
    return {name.partition("_fallback")[0]: name for name in indexes}


def _solution_keys(host: Host, path: str) -> set[str]:
    try:
        solutions = tensile.decode_index(path, host.read_bytes(path, tensile.MAX_MASTER_BYTES)).get("solutions")
    except FormatError as error:
        raise Refused(f"{posixpath.basename(path)} is damaged: {error}.") from None
    first = solutions[0] if isinstance(solutions, list) and solutions and isinstance(solutions[0], dict) else {}
    inner = [first.get(part) for part in ("sizeMapping", "problemType")]
    return {str(key) for table in (first, *inner) if isinstance(table, dict) for key in table}


def _is_bundle(host: Host, path: str) -> bool:
    with host.open(path) as stream:
        return bundle.is_bundle(stream.read(len(bundle.PLAIN)))


def _code_object(host: Host, path: str) -> elf.CodeObject | None:
    with host.open(path) as stream:
        if not _is_bundle(host, path):
            return elf.code_object(stream.read(elf.HEADER_BYTES))
        data, entries = bundle.unpack(stream, _BUNDLE_HEAD)
        return elf.code_object(data[entries[0].offset :]) if entries else None


def _fixed(data: bytes) -> Content:
    return lambda: iter([data])


def _chunks(stream: BinaryIO) -> Iterator[bytes]:
    with stream:
        yield from iter(functools.partial(stream.read, _CHUNK), b"")


def _copied(host: Host, path: str, *_targets: str) -> Iterator[bytes]:
    return _chunks(host.open(path))


def _retargeted_code(host: Host, path: str, donor: str, target: str) -> Iterator[bytes]:
    return _retargeted_chunks(host.open(path), path, donor, target)


def _retargeted_chunks(file: BinaryIO, path: str, donor: str, target: str) -> Iterator[bytes]:
    """A bare ELF with the target's number in e_flags, which is what the runtime goes by, and its name in the notes."""
    with file:
        stream = file
        is_bundle = bundle.is_bundle(file.read(len(bundle.PLAIN)))
        file.seek(0)
        if is_bundle:
            data, entries = bundle.unpack(file)
            entry = next(
                (each for each in entries if gfx.processor(each.target) == donor and "xnack+" not in each.target), None
            )
            stream = io.BytesIO(data[entry.offset : entry.offset + entry.size] if entry else b"")
            del data
        held = bytearray(stream.read(elf.HEADER_BYTES))
        found = elf.code_object(bytes(held))
        if found is None or gfx.processor(found.target) != donor:
            raise Refused(f"{path} does not hold {donor} code; reinstall the rocBLAS package.")
        held[elf.FLAGS_OFFSET] = gfx.TARGETS[target].mach
        old, new = (f"amdgcn-amd-amdhsa--{name}".encode() for name in (donor, target))
        tail = bytes(held)
        for chunk in _chunks(stream):
            joined = (tail + chunk).replace(old, new)
            yield joined[: -len(old)]
            tail = joined[-len(old) :]  # a name can span two chunks
        yield tail
