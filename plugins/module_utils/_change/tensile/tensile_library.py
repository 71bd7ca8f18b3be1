"""Brings one target's added Tensile files to the wanted state."""

from __future__ import annotations

import errno
import os
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Iterator, Literal, Mapping, NamedTuple, Sequence, Sized

from ..._advice.gpus import isa
from ..._formats import gfx
from ..._formats.binary.tensile import GENERIC_SOURCE, MANIFEST, pack_source
from ..._formats.errors import FormatError, NewerFormat, Refused
from ..._model.state import Asker, TensileFolder, put
from ..._model.writer import Writer
from ..._probe.fs.host import Host
from ..._probe.fs.paths import Way
from ..._probe.sdk import tensile as probe
from ..._probe.sdk.code import read_binary
from ..._probe.sdk.tensile_set import coverage
from .. import files, scratch
from ..changes import Changes, Result
from . import pip_record, staging

# A module is compiled anew on every call, and most calls change nothing. So what only a build needs is imported there.
if TYPE_CHECKING:
    from ..._model.installs import Install
    from .tensile_sources import Source


_ATTEMPTS = 5


class WantedFolder(NamedTuple):
    path: str
    gfx: str
    state: Literal["present", "absent"] = "present"
    donor: str | None = None
    best_effort: bool = False
    verify: bool = False
    pack_id: str | None = None
    pack_archive: str | None = None  # None until the controller has been asked for the files
    through: Sequence[str] = ()  # the paths by way of which `path` was found
    generic: bool = False
    steered_by: Sequence[Mapping[str, int | None]] = ()  # who else had a say in `path`, each as a Writer's fields
    generic_because: str | None = None  # a tuning.Reason, where `generic` is a default and not the inventory's word
    proven: str | None = None  # the digest of tuned kernels that an earlier release's smoke test found correct
    asker: Asker = "role"


class PackNeeded(Exception):
    """The folder has to be written, and the pack is not on the host yet."""


class _Overtaken(Exception):
    """Another writer put its folder in place first."""


def ensure(changes: Changes, request: WantedFolder, version: str | None = None) -> Result:
    """`version` is rocBLAS's, for a directory that lies in no install here."""
    target, host = gfx.parse(request.gfx), changes.host
    way = host.way(os.path.abspath(request.path))
    if request.state == "present" and not (way.exists and host.is_dir(way.real)):
        raise Refused(
            f"path: {request.path} is not a directory. Give the Tensile directory, such as /opt/rocm/lib/rocblas/library."
        )
    if request.generic and request.pack_id and not request.generic_because:
        raise Refused("generic: a pack is installed whole. Give generic or src, not both.")
    steerers = frozenset(Writer(**fields) for fields in request.steered_by)
    way = way.also_steered_by(steerers.union(*map(host.movers, request.through)))
    job = _Job(changes, request, way, target, version)
    with changes.exclusive(), scratch.unpacked(changes, request.pack_archive) as job.pack:
        if not way.exists:
            job.forget_if_gone()
            return changes.result(path=job.folder, msg="There is nothing to remove.")
        try:
            is_default = request.generic and request.generic_because and request.state == "present"
            result = _generic_by_default(job) if is_default else _with_plain_errors(job)
        except (Refused, FormatError, OSError) as error:
            # What an account has done in its own folder must not keep the host's uninstall from going on.
            if request.state == "present" or os.getuid() != 0 or not way.steerers | host.movers(way.real):
                raise
            result = {"msg": f"{job.folder} stays: {error}"}
            changes.warnings.append(str(result["msg"]))
    return changes.result(path=job.folder, **result)


def is_a_tasks(request: WantedFolder, source: str | None, earlier: TensileFolder | None) -> bool:
    """Whether a task of the user's own chose these kernels. A repair by the role leaves them the task's."""
    is_repair = earlier is not None and earlier.by_task and earlier.source == source
    return request.asker == "task" or is_repair


def _generic_by_default(job: _Job) -> Result:
    """Nobody asked for them, so a rocBLAS whose generic kernels cannot be had fails no run. A finding names it."""
    from . import tensile_proof

    request, trouble = job.request, None
    if request.generic_because != "unproven" or not tensile_proof.holds(
        job.changes, job.base, job.target, request.pack_id, request.proven
    ):
        was_changed, diffs = job.changes.changed, len(job.changes.diff)
        try:
            return _with_plain_errors(job)
        except (Refused, FormatError, OSError) as error:
            trouble = f"{job.target} keeps its tuned kernels in {job.base}, since generic ones cannot be made: {error}"
            job.changes.changed, job.changes.diff = was_changed, job.changes.diff[:diffs]
    job.request = request._replace(generic=False)
    result = _with_plain_errors(job)
    job.changes.warnings += [trouble] if trouble else []
    return result


def _with_plain_errors(job: _Job) -> Result:
    try:
        return job.run()
    except PackNeeded:
        return {"pack_needed": True}
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise Refused(
                f"There is no room in {job.base} for {job.target}'s files. The directory is as it was."
            ) from None
        if isinstance(error, PermissionError) and os.geteuid() == 0:
            raise Refused(
                f"{job.folder} cannot be changed: {error.filename or job.folder}: {error.strerror}. Where other accounts can "
                "alter the way to a folder, root does there only what each of them could: leave that way "
                "to root, or to one account or group that can write the folder."
            ) from None
        raise


class _Job:
    def __init__(self, changes: Changes, request: WantedFolder, way: Way, target: str, version: str | None) -> None:
        self.changes, self.request, self.way, self.target = changes, request, way, target
        self.host, self.version = changes.host, version
        self.pack: Host | None = None
        self.base = way.real if way.exists else request.path.rstrip("/")
        self.folder = f"{self.base}/{target}"

    def run(self) -> Result:
        """Another host may swap the folder while we look at it. The next look then finds what it put there."""
        work = self.add if self.request.state == "present" else self.remove
        for _attempt in range(_ATTEMPTS):
            with suppress(FileNotFoundError, _Overtaken):
                return work()
        try:
            return work()
        except _Overtaken:
            raise Refused(f"{self.folder} keeps changing. Another host may be writing other files to it.") from None

    def record(self, entry: TensileFolder | None) -> None:
        """A user who works in their own folder cannot write the host's record; the manifest takes its place."""
        if not self.changes.may_record:
            return
        may_speak_for_it = not self.is_beyond_its_steerers()
        with self.changes.recording() as state:
            entry = entry and entry._replace(
                by_task=is_a_tasks(self.request, entry.source, state.tensile.get(self.folder))
            )
            if entry is None or may_speak_for_it:  # what was recorded may have become a link
                put(state.tensile, f"{self.way.typed}/{self.target}", None)
            if may_speak_for_it:
                put(state.tensile, self.folder, entry)

    def tell_pip(self, is_there: bool) -> None:
        if not self.is_beyond_its_steerers():
            pip_record.ensure(self.changes, self.folder, is_there)

    def is_beyond_its_steerers(self) -> bool:
        return bool(self.way.steerers) and os.getuid() == 0 and not self.changes.can_write(self.way)

    def note(self, subject: str, before: str, after: str) -> bool:
        """Check mode is refused too."""
        if self.is_beyond_its_steerers():
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), self.base)
        return self.changes.note(subject, before, after)

    def forget_if_gone(self) -> None:
        problem = self.host.problems.get(self.way.typed)
        if problem:
            self.changes.warnings.append(f"{self.folder} stays, since it cannot be reached: {problem.reason}.")
        else:
            self.record(None)

    @contextmanager
    def writing(self) -> Iterator[str]:
        """Where to write the target's folder."""
        with self.changes.inside(self.way) as base:
            yield os.path.join(base, self.target)

    def is_taken(self) -> bool:
        return self.target in self.host.names(self.base)

    def manifest(self) -> probe.Manifest | None:
        if self.host.link_target(self.folder):
            return None
        try:
            return probe.read_manifest(self.host, self.folder)
        except NewerFormat as error:
            raise Refused(f"{self.folder}/{MANIFEST} was {error}.") from None
        except FormatError:
            return {"files": {}}  # damaged, and still ours

    def clean_up(self, even_in_use: bool = False) -> None:
        debris = staging.leftovers(self.host, self.folder, even_in_use)
        if debris and self.note(self.base, "".join(f"{name}/\n" for name in debris), ""):
            with self.writing() as local:
                for name in debris:
                    staging.discard(os.path.join(os.path.dirname(local), name), local)

    def refuse_strays(self, manifest: probe.Manifest) -> None:
        ours = manifest["files"] or probe.files_of_the_set(self.host, self.folder, self.target)
        strays = sorted({entry.name for entry in self.host.entries(self.folder)} - {MANIFEST, *ours})
        if strays:
            whose = "is not ours" if manifest["files"] else "its damaged manifest does not show to be ours"
            raise Refused(f"{self.folder} also holds {', '.join(strays[:3])}, which {whose}. Move it away first.")

    def remove(self) -> Result:
        from . import tensile_folder

        manifest = self.manifest()
        if manifest is not None:
            self.refuse_strays(manifest)
            self.changes.require_idle(f"removing {self.folder}")
        self.clean_up(even_in_use=self.request.state == "absent")
        message = "There is nothing to remove."
        if manifest is not None:
            message = f"Removed {self.folder}."
            self.tell_pip(is_there=False)
            if self.note(self.folder, _listing(manifest.get("source"), manifest["files"]), ""):
                self.record(TensileFolder(pending=True))
                abandoned = probe.fingerprint(self.host, self.base) is None
                outside = self.host.outside(self.host.way(_outside_release(self.base)))
                with self.writing() as local:
                    tensile_folder.share(local)
                    staging.discard(local, local)
                    if abandoned:  # the package manager could not remove these while our folder was in them
                        files.prune(os.path.dirname(local), outside)
        elif self.is_taken():
            message = f"{self.folder} is not ours, and was left alone."
        self.record(None)
        return {"msg": message}

    def add(self) -> Result:
        request, target = self.request, self.target
        donor = None if request.pack_id or request.donor in (None, "auto") else gfx.parse(request.donor)
        if donor and donor not in isa.retarget_donors(target, request.best_effort):
            raise Refused(f"{donor} cannot be the donor for {target}: {_why_no_donor(target, donor)}.")
        manifest = self.manifest()
        names, folders = probe.listing(self.host, self.base)
        found = folders.get(target, self.folder)
        if manifest is None and (target in folders or self.is_taken()):
            if self.manifest() is not None or not (self.host.exists(found) or self.host.link_target(found)):
                raise _Overtaken
            message = f"{found} exists and is not ours, so it was left alone."
            self.changes.warnings.append(message)
            return {"msg": message}
        is_packaged = coverage(self.host, self.base, target, names).is_sound
        if is_packaged and not request.generic:
            self.remove()
            return {"msg": f"The package covers {target}; no added files are needed.", "covers": self.covers()}

        if request.pack_id:
            source = pack_source(request.pack_id, request.generic)
        else:
            donor = target if is_packaged else donor or self.pick_donor(names, folders)
            source = f"{GENERIC_SOURCE if request.generic else 'retarget:'}{donor}"
        fingerprint = probe.fingerprint(self.host, self.base)
        is_made = manifest and manifest.get("source") == source and not probe.is_stale(manifest, fingerprint)
        if manifest and is_made and not self.damaged(manifest):
            self.clean_up()
            self.record(TensileFolder(source))
            self.tell_pip(is_there=True)
            return self.describe(source, manifest.get("unverified", []))
        return self.build(donor, manifest, {"gfx": target, "source": source, "fingerprint": fingerprint})

    def build(self, donor: str | None, manifest: probe.Manifest | None, details: probe.Manifest) -> Result:
        from . import tensile_folder

        install = self.install()
        if install and isa.blas_target(install, self.target) != self.target:
            return {
                "msg": f"This rocBLAS runs {isa.blas_target(install, self.target)}'s files on {self.target} by itself; nothing is needed."
            }
        if manifest:
            self.refuse_strays(manifest)
            self.changes.require_idle(f"replacing {self.folder}")
        source = self.source(donor)
        self.clean_up()
        before = _listing(manifest.get("source"), manifest["files"], self.damaged(manifest)) if manifest else ""
        if manifest and manifest.get("fingerprint") != details["fingerprint"]:
            before = f"made for an earlier rocBLAS\n{before}"
        if self.note(self.folder, before, _listing(details["source"], source.files)):
            details = {
                **details,
                "rocblas_version": install.version if install else self.version,
                "unverified": source.unverified,
                "for_any_gpu": self.request.generic,
            }
            earlier = self.changes.state.tensile.get(self.folder) if self.changes.may_record else None
            self.record(TensileFolder(details["source"], pending=True))
            try:
                with self.writing() as local:
                    if manifest:
                        tensile_folder.share(local)
                    first = tensile_folder.install(local, source.files, details, replacing=bool(manifest))
            except (OSError, ValueError):
                self.record(earlier)
                raise
            if not first:
                raise _Overtaken
            self.record(TensileFolder(details["source"]))
        self.tell_pip(is_there=True)
        return self.describe(details["source"], source.unverified)

    def source(self, donor: str | None) -> Source:
        from . import tensile_sources

        if self.request.pack_id:
            if not self.pack:
                raise PackNeeded
            return tensile_sources.pack(self.host, self.base, self.pack, self.target, self.request.generic)
        if donor == self.target:
            return tensile_sources.retarget(self.host, self.base, self.target, self.target, generic=True)
        found = (probe.probe(self.host, self.base).targets or {}).get(donor or "")
        if not found or not found.complete:
            lacks = (
                f"lacks {', '.join(found.missing[:3]) or 'a master that can be read'}" if found else "is not installed"
            )
            raise Refused(f"The Tensile set of {donor} in {self.base} {lacks}, so it cannot be the donor.")
        if found.borrowed_from:
            raise Refused(
                f"The master of {donor} in {self.base} is {found.borrowed_from}'s, so it cannot be the donor."
            )
        if not found.lazy:
            raise Refused(f"{self.base} has one master for all targets, which cannot be retargeted. Use the override.")
        return tensile_sources.retarget(self.host, self.base, donor or "", self.target, self.request.generic)

    def pick_donor(self, names: set[str], folders: dict[str, str]) -> str:
        choices = isa.retarget_donors(self.target, self.request.best_effort)
        if not choices:
            on_request = isa.retarget_donors(self.target, True)
            hint = f"{on_request[0]} is taken only with best_effort: true" if on_request else "give a pack as src"
            raise Refused(f"{self.target} has no sibling with the same instruction set; {hint}.")
        return next((each for each in choices if each in folders or any(each in name for name in names)), choices[0])

    def damaged(self, manifest: probe.Manifest) -> list[str]:
        damaged = probe.damaged_files(self.host, self.folder, manifest)
        altered = probe.altered_files(self.host, self.folder, manifest) if self.request.verify else []
        return sorted({*damaged, *altered})

    def install(self) -> Install | None:
        from ..._probe.sdk.software import installs_alone

        installs = installs_alone(self.host)
        return next((each for each in installs if each.rocblas and each.rocblas.tensile.path == self.base), None)

    def covers(self) -> str | None:
        library = probe.library_of(self.host, self.base)
        with self.host.guard(library or ""):
            binary = read_binary(self.host, self.host.real(library) or library) if library else None
            if binary:
                return "blas" if any(isa.runs(gfx.processor(code), self.target) for code in binary.targets) else "gemm"
        return None

    def describe(self, source: str, unverified: list[str]) -> Result:
        covers = self.covers()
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


def _listing(source: object, names: Sized, damaged: list[str] | None = None) -> str:
    """One line for the diff, since a set has over a hundred files."""
    broken = f"; {len(damaged)} damaged, such as {damaged[0]}" if damaged else ""
    return f"{len(names)} Tensile files, from {source or 'a source that is not known'}{broken}\n"
