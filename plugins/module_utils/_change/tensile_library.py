"""Brings one target's added Tensile files to the wanted state."""

from __future__ import annotations

import errno
import os
import posixpath
from typing import TYPE_CHECKING, Any, NamedTuple

from .._advice import isa
from .._formats import gfx
from .._formats.errors import FormatError, NewerFormat, Refused
from .._formats.tensile import MANIFEST
from .._probe import gpus
from .._probe import tensile as probe
from .._probe.code import read_binary
from .._probe.host import Host
from .._probe.managed import STATE_FILE
from . import files, pack_scratch, tensile_folder
from .changes import Changes

# A module is compiled anew on every call, and most calls change nothing. So what only a build needs is imported there.
if TYPE_CHECKING:
    from .._probe.model import Install
    from .tensile_sources import Source


class Request(NamedTuple):
    path: str
    gfx: str
    state: str = "present"
    donor: str | None = None
    best_effort: bool = False
    verify: bool = False
    pack_id: str | None = None
    pack_archive: str | None = None  # None until the controller has been asked for the files


class PackNeeded(Exception):
    """The folder has to be written, and the pack is not on the host yet."""


def ensure(changes: Changes, request: Request) -> dict[str, Any]:
    target, host = gfx.parse(request.gfx), changes.host
    base = host.real(request.path)
    if request.state == "present" and not (base and host.is_dir(base)):
        raise Refused(
            f"path: {request.path} is not a directory. Give the Tensile directory, such as /opt/rocm/lib/rocblas/library."
        )
    job = _Job(changes, request, base or request.path.rstrip("/"), target)
    if base is None:
        job.record(None)
        return changes.result(path=job.folder, msg="There is nothing to remove.")
    with files.locked(host.local(base)), pack_scratch.unpacked(request.pack_archive, host.local(base)) as job.pack:
        try:
            result = job.add() if request.state == "present" else job.remove()
        except PackNeeded:
            result = {"pack_needed": True}
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise Refused(f"There is no room in {base} for {target}'s files. The directory is as it was.") from None
            raise
    return changes.result(path=job.folder, **result)


class _Job:
    def __init__(self, changes: Changes, request: Request, base: str, target: str) -> None:
        self.changes, self.request, self.base, self.target = changes, request, base, target
        self.host = changes.host
        self.pack: Host | None = None
        self.folder = f"{base}/{target}"
        self.local = os.path.join(changes.local(base), target)

    def record(self, entry: dict[str, Any] | None) -> None:
        """A user who works in their own folder cannot write the host's record; the manifest serves them."""
        if os.geteuid() == 0 or os.access(
            self.changes.local(posixpath.dirname(posixpath.dirname(STATE_FILE))), os.W_OK
        ):
            self.changes.record("tensile", self.folder, entry)

    def as_owner(self) -> Any:
        status = os.stat(os.path.dirname(self.local))
        return files.acting_as(status.st_uid, status.st_gid)

    def manifest(self) -> dict[str, Any] | None:
        if os.path.islink(self.local):
            return None
        try:
            return probe.read_manifest(self.host, self.folder)
        except NewerFormat as error:
            raise Refused(f"{self.folder}/{MANIFEST} was {error}.") from None
        except FormatError:
            return {"files": {}}  # damaged, and still ours

    def clean_up(self) -> None:
        debris = [os.path.basename(path) for path in tensile_folder.aside(self.local) if os.path.lexists(path)]
        if debris and self.changes.note(self.base, "".join(f"{name}/\n" for name in debris), ""):
            with self.as_owner():
                tensile_folder.clean_up(self.local)

    def refuse_strays(self, manifest: dict[str, Any]) -> None:
        strays = sorted(set(os.listdir(self.local)) - {MANIFEST, *manifest["files"]}) if manifest["files"] else []
        if strays:
            raise Refused(f"{self.folder} also holds {', '.join(strays[:3])}, which is not ours. Move it away first.")

    def remove(self) -> dict[str, Any]:
        self.clean_up()
        manifest = self.manifest()
        message = "There is nothing to remove."
        if manifest is not None:
            self.refuse_strays(manifest)
            message = f"Removed {self.folder}."
            if self.changes.note(self.folder, _listing(manifest.get("source"), manifest["files"]), ""):
                self.record({"pending": True})
                abandoned = probe.fingerprint(self.host, self.base) is None
                with self.as_owner():
                    tensile_folder.remove(self.local)
                    if abandoned:  # the package manager could not remove these while our folder was in them
                        files.prune(os.path.dirname(self.local), self.changes.local(_outside_release(self.base)))
        elif os.path.lexists(self.local):
            message = f"{self.folder} is not ours, and was left alone."
        self.record(None)
        return {"msg": message}

    def add(self) -> dict[str, Any]:
        request, target = self.request, self.target
        donor = None if request.pack_id or request.donor in (None, "auto") else gfx.parse(request.donor)
        if donor and donor not in isa.retarget_donors(target, request.best_effort):
            raise Refused(f"{donor} cannot be the donor for {target}: {_why_no_donor(target, donor)}.")
        manifest = self.manifest()
        names, folders = probe.listing(self.host, self.base)
        if manifest is None and (target in folders or os.path.lexists(self.local)):
            message = f"{folders.get(target, self.folder)} exists and is not ours, so it was left alone."
            self.changes.warnings.append(message)
            return {"msg": message}
        if probe.coverage(self.host, self.base, target, names).complete:
            self.remove()
            return {"msg": f"The package covers {target}; no added files are needed.", "covers": self.covers()}

        donor = donor or (None if request.pack_id else self.pick_donor(names, folders))
        source = f"pack:{request.pack_id}" if request.pack_id else f"retarget:{donor}"
        fingerprint = probe.fingerprint(self.host, self.base)
        if (
            manifest
            and (manifest.get("source"), manifest.get("fingerprint")) == (source, fingerprint)
            and not self.damaged(manifest)
        ):
            self.clean_up()
            self.record({"source": source})
            return self.describe(source, manifest.get("unverified", []))
        return self.build(donor, manifest, {"gfx": target, "source": source, "fingerprint": fingerprint})

    def build(self, donor: str | None, manifest: dict[str, Any] | None, details: dict[str, Any]) -> dict[str, Any]:
        install = self.install()
        if install and isa.blas_target(install, self.target) != self.target:
            return {
                "msg": f"This rocBLAS runs {isa.blas_target(install, self.target)}'s files on {self.target} by itself; nothing is needed."
            }
        if manifest:
            self.refuse_strays(manifest)
        source = self.source(donor)
        self.clean_up()
        before = _listing(manifest.get("source"), manifest["files"], self.damaged(manifest)) if manifest else ""
        if manifest and manifest.get("fingerprint") != details["fingerprint"]:
            before = f"made for an earlier rocBLAS\n{before}"
        if self.changes.note(self.folder, before, _listing(details["source"], source.files)):
            details.update(rocblas_version=install.version if install else None, unverified=source.unverified)
            earlier = self.changes.recorded("tensile").get(self.folder)
            self.record({"source": details["source"], "pending": True})
            try:
                with self.as_owner():
                    tensile_folder.install(self.local, source.files, details)
            except (OSError, ValueError):
                self.record(earlier)
                raise
            self.record({"source": details["source"]})
        return self.describe(details["source"], source.unverified)

    def source(self, donor: str | None) -> Source:
        from . import tensile_sources  # as root still: the owner cannot read what Ansible sent

        with self.as_owner():
            if self.request.pack_id:
                if not self.pack:
                    raise PackNeeded
                return tensile_sources.pack(self.host, self.base, self.pack, self.target)
            found = (probe.probe(self.host, self.base).targets or {}).get(donor or "")
            if not found or not found.complete:
                lacks = f"lacks {', '.join(found.missing[:3])}" if found else "is not installed"
                raise Refused(f"The Tensile set of {donor} in {self.base} {lacks}, so it cannot be the donor.")
            if not found.lazy:
                raise Refused(
                    f"{self.base} has one master for all targets, which cannot be retargeted. Use the override."
                )
            return tensile_sources.retarget(self.host, self.base, donor or "", self.target)

    def pick_donor(self, names: set[str], folders: dict[str, str]) -> str:
        choices = isa.retarget_donors(self.target, self.request.best_effort)
        if not choices:
            on_request = isa.retarget_donors(self.target, True)
            hint = f"{on_request[0]} is taken only with best_effort: true" if on_request else "give a pack as src"
            raise Refused(f"{self.target} has no sibling with the same instruction set; {hint}.")
        return next((each for each in choices if each in folders or any(each in name for name in names)), choices[0])

    def damaged(self, manifest: dict[str, Any]) -> list[str]:
        damaged = probe.damaged_files(self.host, self.folder, manifest)
        if self.request.verify:
            with self.as_owner():
                damaged += [
                    name
                    for name, entry in manifest["files"].items()
                    if name not in damaged
                    and tensile_folder.sha256(os.path.join(self.local, name)) != entry.get("sha256")
                ]
        return damaged

    def install(self) -> Install | None:
        from .._probe.survey import survey

        installs = survey(self.host, subsets=["installs"]).installs
        return next((each for each in installs if each.rocblas and each.rocblas.tensile.path == self.base), None)

    def covers(self) -> str | None:
        library = self.host.first(*(f"{self.base}/{up}/librocblas.so*" for up in ("../..", "../../..", "..")))
        with self.host.guard(library or ""):
            binary = read_binary(self.host, self.host.real(library) or library) if library else None
            if binary:
                return "blas" if any(isa.runs(gfx.processor(code), self.target) for code in binary.targets) else "gemm"
        return None

    def describe(self, source: str, unverified: list[str]) -> dict[str, Any]:
        covers = self.covers()
        unlike = sorted({gpu.gfx for gpu in gpus.probe(self.host)[0] if gpu.gfx and gpu.driver == "amdgpu"})
        if len(unlike) > 1 and self.target in unlike:
            self.changes.warnings.append(
                f"This host has unlike GPUs ({', '.join(unlike)}), and rocBLAS keeps one master for a whole process. "
                "Give each process GPUs of one kind, with HIP_VISIBLE_DEVICES."
            )
        reach = {
            "blas": "They cover all of BLAS, since librocblas has kernels for it.",
            "gemm": "They cover GEMM only: librocblas has no kernels for it.",
            None: "They cover GEMM; whether librocblas has kernels for it is not known.",
        }[covers]
        return {
            "source": source,
            "covers": covers,
            "unverified": unverified,
            "msg": f"{self.folder} holds {self.target}'s files. {reach}",
        }


def _why_no_donor(target: str, donor: str) -> str:
    if isa.is_safe(target, donor):
        return "their code objects differ in more than the name" if donor != target else "it is the same target"
    return isa.why_unsafe(target, donor)


def _outside_release(base: str) -> str:
    """The folder above what a removed release can have left: /opt for /opt/rocm-6.2.0, else the library folder."""
    return "/opt" if base.startswith("/opt/rocm") else base.rpartition("/rocblas/")[0] or base


def _listing(source: object, names: Any, damaged: list[str] | None = None) -> str:
    rows = (f"{name} (damaged)" if name in (damaged or []) else name for name in sorted(names))
    return "".join(f"{line}\n" for line in (f"source: {source}", *rows))
