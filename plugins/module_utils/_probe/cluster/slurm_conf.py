"""Slurm's configuration files, as one node reads them."""

from __future__ import annotations

import posixpath
from typing import Iterator, NamedTuple

from ..._formats.text import slurm
from ..._model.cluster import Gres
from ..fs.host import Host

FETCHED = "/run/slurm/conf"  # a link to the cache of a configless slurmd, which lies in its spool folder
_SPOOLS = ("/var/spool/slurmd", "/var/spool/slurm/d", "/var/lib/slurm/slurmd")
FOLDERS = (
    "/etc/slurm",
    "/etc/slurm-llnl",
    "/usr/local/etc",
    "/opt/slurm/etc",
    FETCHED,
    *(f"{spool}/conf-cache" for spool in _SPOOLS),
)
_MAX_INCLUDED = 64


class Reading(NamedTuple):
    """A file with all that it includes."""

    lines: list[Gres]
    files: list[str]
    unread: list[str]  # those of the files that could not be read, or not all that they include


def node_name(host: Host) -> str:
    return (host.line("/proc/sys/kernel/hostname") or "").partition(".")[0]


def folder(host: Host) -> str:
    found = host.first(*(f"{each}/{name}.conf" for name in ("gres", "slurm") for each in FOLDERS))
    return posixpath.dirname(found) if found else FOLDERS[0]


def read(host: Host, path: str, node: str | None, private: bool = True) -> Reading:
    """The lines that apply to the node, with those of the files that it includes after each `Include`. None: all."""
    files: list[str] = []
    unread: list[str] = []

    def lines_in(file: str) -> Iterator[Gres]:
        if file in files:
            return
        files.append(file)
        text = host.read(file, private=private)
        if text is None:
            unread.append(file)
        for line in map(Gres._make, slurm.lines(text or "")):
            is_for_all = node is None or "nodename" not in line.settings or _is_default(line)
            if is_for_all or node in slurm.expand(line.settings["nodename"]):
                yield line
            if not line.stray_words or line.stray_words[0].lower() != "include":
                continue
            if len(line.stray_words) != 2 or len(files) > _MAX_INCLUDED:
                unread.append(file)
                continue
            with host.on_the_word_of(host.writers(file)):
                yield from list(lines_in(posixpath.join(posixpath.dirname(path), line.stray_words[1])))

    return Reading(list(lines_in(path)), files, unread)


def _is_default(line: Gres) -> bool:
    return line.settings.get("nodename", "").upper() == "DEFAULT"


def settings(host: Host, path: str, node: str) -> dict[str, str]:
    """`NodeName=DEFAULT` counts for the nodes that are named after it."""
    found: dict[str, str] = {}
    defaults: dict[str, str] = {}
    for line in read(host, path, node).lines:
        if _is_default(line):
            defaults.update(line.settings)
        else:
            found.update({**(defaults if "nodename" in line.settings else {}), **line.settings})
    return found


def has_other_nodes(host: Host, conf_folder: str, node: str) -> bool:
    lines = read(host, f"{conf_folder}/slurm.conf", None).lines
    listed = (line.settings["nodename"] for line in lines if "nodename" in line.settings and not _is_default(line))
    return any(name not in (node, "localhost") for names in listed for name in slurm.expand(names))


def gpu_lines(host: Host, conf_folder: str, node: str) -> list[Gres]:
    found = read(host, f"{conf_folder}/gres.conf", node, private=False).lines
    return [each for each in found if each.settings.get("name", "gpu") == "gpu"]


def devices(gres: list[Gres]) -> list[str]:
    return [name for each in gres if not each.stray_words for name in slurm.expand(each.settings.get("file", ""))]


def numbered(host: Host, conf_folder: str, node: str) -> list[str]:
    """The devices in the order in which Slurm numbers them: each kind in slurm.conf's `Gres=` takes its lines' next.

    With AutoDetect it goes by what it finds, which is not known here.
    """
    gres = gpu_lines(host, conf_folder, node)
    if any(line.settings.get("autodetect", "off").lower() != "off" for line in gres):
        return []
    left = [(line.settings.get("type", "").lower(), name) for line in gres for name in devices([line])]
    declared = settings(host, f"{conf_folder}/slurm.conf", node).get("gres", "")
    found = []
    for kind, count in slurm.gpu_counts(declared) or [("", len(left))]:
        taken = [each for each in left if kind in ("", each[0])][:count]
        found += [name for _kind, name in taken]
        left = [each for each in left if each not in taken]
    return found


def task_prolog(host: Host, conf_folder: str, node: str) -> tuple[str | None, str | None]:
    """Its path, and its text where that can be read."""
    path = settings(host, f"{conf_folder}/slurm.conf", node).get("taskprolog", "")
    if not path.startswith("/"):
        return None, ""
    with host.on_the_word_of(host.writers(f"{conf_folder}/slurm.conf")):
        return path, host.read(path, private=True)
