"""Flatpak, snap and Steam give a program other libraries and devices than the host's."""

from __future__ import annotations

import re

from ..._formats.versions import version_tuple
from ..._model.programs import Fault, Program
from ..fs.host import Host
from ..sdk import packages
from ..sdk.linking import UNTOLD

_FLATPAK = re.compile(r"(?P<base>.*/flatpak)/(?:app|exports/bin)/(?P<id>[^/]+)")
_SNAP = re.compile(r"(?:/var/lib/snapd)?/snap/(?P<stub>bin/)?(?P<id>[^/.]+)")
_KFD_COMES_WITH_DRI = (1, 17, 8)
_MAX_SETTINGS_BYTES = 64 << 10  # they are read for each program of an application


def contents(host: Host, path: str) -> str:
    """For the stub that starts a sandbox, the folder with the application. Any other path stays."""
    flatpak, snap = _FLATPAK.fullmatch(path), _SNAP.match(path)
    if flatpak:
        return host.real(f"{flatpak['base']}/app/{flatpak['id']}/current/active/files") or path
    if snap and snap["stub"]:
        return host.real(f"/snap/{snap['id']}/current") or path
    return path


def confine(host: Host, program: Program, home: str | None) -> Program:
    if program.platform != "rocm" or any(fault.wanted == UNTOLD for fault in program.faults):
        return program
    flatpak, snap = _FLATPAK.match(program.path), _SNAP.match(program.path)
    steam = program.path.partition("/steamapps/common/")
    if flatpak:
        return _inside(program, _flatpak_faults(host, program, flatpak["base"], flatpak["id"], home))
    if snap and re.search(
        r"^confinement: *strict", host.read(f"/snap/{snap['id']}/current/meta/snap.yaml") or "", re.MULTILINE
    ):
        return _inside(program, _snap_faults(host, program, snap["id"]))
    if steam[1] and not _brings_hip(program, steam[0]) and host.first(f"{steam[0]}{steam[1]}SteamLinuxRuntime*"):
        program.faults.append(Fault("steam", "libamdhip64.so", program.path, stops=False))
    return program


def _inside(program: Program, faults: list[Fault]) -> Program:
    """Its other libraries come from the sandbox's runtime, so what the host's loader says of them does not count."""
    return program._replace(faults=faults, libraries={name: path for name, path in program.libraries.items() if path})


def _brings_hip(program: Program, top: str) -> bool:
    return any(
        name.startswith("libamdhip64") and (path or "").startswith(f"{top}/")
        for name, path in program.libraries.items()
    )


def _flatpak_faults(host: Host, program: Program, base: str, name: str, home: str | None) -> list[Fault]:
    overrides = (
        f"{top}/overrides/{each}" for top in (base, f"{home}/.local/share/flatpak") for each in ("global", name)
    )
    texts = []
    for path in (f"{base}/app/{name}/current/active/metadata", *overrides):
        text, status = host.read(path, _MAX_SETTINGS_BYTES, private=True), host.stat(path)
        if status and status.st_size > _MAX_SETTINGS_BYTES:
            return [Fault("unreadable", "what its sandbox allows", program.path, found=path)]
        texts.append(text or "")
    settings = "\n".join(texts)
    devices, files = (
        ";".join(re.findall(f"^{key}=(.*)", settings, re.MULTILINE)).split(";") for key in ("devices", "filesystems")
    )
    has_extension = host.first(f"{base}/runtime/*/*/*/active/files/lib/libamdhip64.so*")
    faults = []
    if not (_brings_hip(program, base) or has_extension or any(each.startswith("host-os") for each in files)):
        faults.append(Fault("flatpak", name, program.path))
    if "all" not in devices and ("dri" not in devices or (0,) < _flatpak_version(host) < _KFD_COMES_WITH_DRI):
        faults.append(Fault("flatpak_device", name, program.path))
    return faults


def _flatpak_version(host: Host) -> tuple[int, ...]:
    return next((version_tuple(each.version) for each in packages.probe(host, "flatpak") or []), ())


def _snap_faults(host: Host, program: Program, name: str) -> list[Fault]:
    profiles = {path: host.read(path) or "" for path in host.glob(f"/var/lib/snapd/apparmor/profiles/snap.{name}.*")}
    is_kept_out = profiles and not any("/dev/kfd" in text or "complain" in text for text in profiles.values())
    return [Fault("snap_device", name, program.path, found=min(profiles))] if is_kept_out else []
