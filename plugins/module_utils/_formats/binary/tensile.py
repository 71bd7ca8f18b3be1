"""Tensile's file names, and the lazy master that lists a target's shards."""

from __future__ import annotations

import io
import re
from typing import Any, Container, Iterable, Iterator, NamedTuple

from .. import gfx
from ..errors import FormatError
from . import msgpack
from .compression import decompress

MAX_MASTER_BYTES = 32 << 20
MAX_SINGLE_MASTER_BYTES = 512 << 20
MAX_EMPTY_SHARD_BYTES = 256 << 10
MAX_SET_BYTES = 8 << 30
MANIFEST = "gpulab-rocm.json"
MANIFEST_SCHEMA = 1
GENERIC_SOURCE = "generic:"  # starts the source of a set that was made without its tuned kernels
PACK_SOURCE = "pack:"
INDEX_SUFFIXES = (".dat", ".dat.zlib", ".yaml")
CODE_SUFFIXES = (".co", ".hsaco")
XNACK = ("", "-xnack-", "-xnack+")
TARGET_FOLDER = re.compile(rf"({gfx.NAME}|{gfx.GENERIC_NAME})(-xnack[+-]|-strict)?")
_TARGET = re.compile(gfx.NAME)
_TARGET_FILE = re.compile(rf"[_-]({gfx.NAME}|{gfx.GENERIC_NAME})(?:-xnack[+-])?\.(?:dat|dat\.zlib|yaml|co|hsaco)$")
_MAX_FILE_NAME = 255
_GENERIC_PACK = ":generic"

_PROCESSOR = re.compile(rb"\x82\xa4type\xa9Processor\xa5value(?:\xa6gfx[0-9a-f]{3}|\xa7gfx[0-9a-f]{4})")


class Shard(NamedTuple):
    """The names that each of its two files can have. Any one will do."""

    solutions: list[str]
    code: list[str]


class Row(NamedTuple):
    """Shards that a lazy master offers together."""

    processors: set[str]  # the targets that get them; every GPU does if there are none
    stems: set[str]


def pack_source(pack_id: str, generic: bool) -> str:
    return PACK_SOURCE + pack_id + (_GENERIC_PACK if generic else "")


def pack_in_source(source: str | None) -> str | None:
    """The id of the pack that a set of ours came from."""
    return source[len(PACK_SOURCE) :].replace(_GENERIC_PACK, "") if source and source.startswith(PACK_SOURCE) else None


def is_generic_source(source: str | None) -> bool:
    return source is not None and (source.startswith(GENERIC_SOURCE) or source.endswith(_GENERIC_PACK))


def target_in_name(file_name: str) -> str | None:
    match = _TARGET_FILE.search(file_name)
    return match[1] if match else None


def is_tensile_file(name: str) -> bool:
    return name.startswith(("TensileLibrary", "Kernels.so")) and name.endswith(INDEX_SUFFIXES + CODE_SUFFIXES)


def is_code(name: str) -> bool:
    return is_tensile_file(name) and name.endswith(CODE_SUFFIXES)


def master_name(target: str, names: Container[str]) -> str | None:
    """The master that rocBLAS would open."""
    stems = (f"TensileLibrary_lazy_{target}", f"TensileLibrary_{target}", "TensileLibrary")
    return next((stem + suffix for stem in stems for suffix in INDEX_SUFFIXES if stem + suffix in names), None)


def is_lazy(master: str) -> bool:
    return master.startswith("TensileLibrary_lazy_")


def decode_index(name: str, data: bytes, limit: int = MAX_MASTER_BYTES) -> dict[str, Any]:
    if name.endswith(".zlib"):
        data = decompress(io.BytesIO(data).read, limit)
    index = msgpack.decode(data)
    if not isinstance(index, dict) or "library" not in index:
        raise FormatError("not a Tensile library file")
    return index


def nodes(tree: Any) -> Iterator[dict[str, Any]]:
    pending = [tree]
    while pending:
        node = pending.pop()
        if isinstance(node, dict):
            yield node
            pending.extend(node.values())
        elif isinstance(node, list):
            pending.extend(node)


def master_rows(name: str, data: bytes) -> list[Row]:
    if name.endswith(".yaml"):  # it is not parsed, so a tuned shard is taken to be for the target in its name
        stems = _file_names(re.findall(r"type: Placeholder,?\s+value: ([\w.+-]+)", data.decode(errors="replace")))
        return [Row(set() if is_generic(stem) else targets_in_stems([stem]), {stem}) for stem in stems]
    library = decode_index(name, data)["library"]
    rows = library.get("rows") if isinstance(library, dict) else None
    return [_row(row) for row in (rows if isinstance(rows, list) else [library])]


def _row(tree: Any) -> Row:
    found = list(nodes(tree))
    processors = {gfx.processor(str(node.get("value"))) for node in found if node.get("type") == "Processor"}
    stems = _file_names([node.get("value") for node in found if node.get("type") == "Placeholder"])
    return Row(set(filter(_TARGET.fullmatch, processors)), stems)


def _file_names(stems: list[Any]) -> set[str]:
    if not all(isinstance(stem, str) and "/" not in stem and len(stem) <= _MAX_FILE_NAME for stem in stems):
        raise FormatError("a shard's name is not a file name")
    return set(stems)


def stems_in(rows: Iterable[Row]) -> list[str]:
    return sorted({stem for row in rows for stem in row.stems})


def shard_stems(name: str, data: bytes) -> list[str]:
    return stems_in(master_rows(name, data))


def targets_in_stems(stems: Iterable[str]) -> set[str]:
    return {target_in_name(f"{stem}.dat") or "" for stem in stems} - {""}


def is_never_matched(target: str) -> bool:
    """Whether released rocBLAS passes over the rows that name a GPU, since it does not recognise the device."""
    row = gfx.TARGETS.get(target)
    return row is not None and (row.siblings == "gfx1030" or (row.apu and not target.startswith("gfx11")))


def is_generic(stem: str) -> bool:
    return "_fallback" in stem


def holds_no_solutions(name: str, data: bytes) -> bool:
    if name.endswith(".yaml"):
        return bool(re.search(rb"^solutions:\s*\[\s*\]", data, re.MULTILINE))
    return decode_index(name, data, MAX_EMPTY_SHARD_BYTES).get("solutions") == []


def helper_names(target: str) -> list[str]:
    return [f"Kernels.so-000-{target}{xnack}.hsaco" for xnack in XNACK]


def shard(target: str, master: str, stem: str) -> Shard:
    """The master names no code objects. All targets share the index of a generic shard, until 7.14."""
    suffixes = [".yaml"] if master.endswith(".yaml") else [".dat", ".dat.zlib"]
    if stem.endswith("_fallback"):
        index = [name + suffix for name in (stem, f"{stem}_{target}") for suffix in suffixes]
        return Shard(index, [f"{stem}_{target}{xnack}.hsaco" for xnack in XNACK])
    code = [f"{stem}{xnack}{suffix}" for suffix in CODE_SUFFIXES for xnack in XNACK]
    return Shard([stem + suffix for suffix in suffixes], code)


def possible_files(target: str, master: str, stems: list[str]) -> set[str]:
    """Every name that a file of a set can have, but the master's."""
    shards = [shard(target, master, stem) for stem in stems]
    return {*helper_names(target), *(name for each in shards for name in (*each.solutions, *each.code))}


def retarget_master(data: bytes, donor: str, target: str) -> bytes:
    """Make a master select `donor`'s tuned kernels on `target`.

    Writing the target into the Processor predicate does not work: rocBLAS fails to parse some names and never
    matches others. The folder is for one target, so the predicate can be made always true.
    """
    master = decode_index("", data)
    for node in list(nodes(master["library"])):
        if node.get("type") == "Placeholder":
            node["value"] = str(node.get("value")).replace(donor, target)
        elif node.get("predicate") == {"type": "AMDGPU", "value": {"type": "Processor", "value": donor}}:
            node["predicate"] = {"type": "TruePred"}
    return msgpack.encode(master)


def generic_master(data: bytes) -> bytes:
    """A master without its tuned rows. What is left is the same for every target."""
    master = decode_index("", data)
    library = master["library"]
    if not isinstance(library, dict) or not isinstance(library.get("rows"), list):
        raise FormatError("the master has no rows")
    library["rows"] = [
        row for row in library["rows"] if isinstance(row, dict) and row.get("predicate") == {"type": "TruePred"}
    ]
    if not library["rows"]:
        raise FormatError("the set has no generic kernels")
    return msgpack.encode(master)


def generic_single_master(data: bytes) -> bytes:
    """A single master whose tuned rows match no GPU. Decoding it would take 1 GB, so its bytes are edited.

    Every target's rows go: the process that loads it uses it for its other GPUs too.
    """
    edited, rows = _PROCESSOR.subn(msgpack.encode({"type": "FalsePred"}), data)
    if not rows or msgpack.encode("TruePred") not in data:
        raise FormatError("the master does not list tuned and generic kernels apart")
    return edited
