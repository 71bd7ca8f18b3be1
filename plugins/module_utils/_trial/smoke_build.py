"""Builds the smoke test with the host's own compiler, as the account that will run it."""

from __future__ import annotations

import hashlib
import os
import shutil
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from .._advice import smoke
from .._change import files
from .._change.changes import Changes
from .._change.session import Session
from .._model.installs import Install
from .._model.managed import MARK, SMOKE_CACHE
from .._model.state import Smoke
from .._probe.fs import protection, rights
from .._probe.fs.host import Host
from . import smoke_history, smoke_record

_BUILD_SECONDS = 600


class Build(NamedTuple):
    program: str | None
    failure: smoke.Stage | None = None


def build(
    changes: Changes, session: Session, install: Install, source: str, targets: list[str], kind: str = "smoke"
) -> Build:
    """In check mode, a program that would have to be built comes back as None. It replaces the last of its `kind`."""
    user, compiler = session.user, install.compiler or ""
    flags = ["-O2", "-std=c++17", *(f"--offload-arch={target}" for target in targets)]
    libraries = []
    if install.rocblas and install.rocblas.library:
        flags.append("-DSMOKE_BLAS")
        folder = os.path.dirname(install.rocblas.library)
        libraries = [
            "-lrocblas",
            *([] if install.path == "/usr" else [f"-I{install.path}/include", f"-L{folder}", f"-Wl,-rpath,{folder}"]),
        ]
    tools = [compiler, install.hip_library, install.device_libs, install.rocblas.library if install.rocblas else None]
    stamps = [
        (path, status.st_size, int(status.st_mtime))
        for path in tools
        for status in [changes.host.stat(path or "/none")]
        if status
    ]
    key = hashlib.sha256(ascii((source, flags, libraries, stamps)).encode()).hexdigest()[:16]

    folder = f"{SMOKE_CACHE}/{user.uid}" if os.geteuid() == 0 else f"{user.home}/.cache/{MARK}/smoke"
    program = f"{folder}/{kind}-{key}"
    if os.geteuid() == 0 and changes.state.smoke is None:
        with changes.recording() as state:
            state.smoke = state.smoke or Smoke(SMOKE_CACHE)
    if os.path.lexists(program):
        return Build(program)
    alterable = protection.first_alterable(changes.host, _read_by_the_compiler(install)) if user.uid == 0 else None
    if alterable:
        return Build(None, smoke.not_as_root(alterable))
    if changes.check_mode:
        changes.describe(program, f"is built for {', '.join(targets)}")
        return Build(None)

    if os.geteuid() == 0:
        own = os.path.join(changes.local(SMOKE_CACHE), str(user.uid))
        files.make_folders(own)
        os.chown(own, user.uid, user.gid, follow_symlinks=False)
    as_user = user.own_rights
    with changes.exclusive(), rights.acting_as(as_user):
        files.make_folders(folder)
        for name in os.listdir(folder):
            if name.startswith(f"{kind}-") and name != os.path.basename(program):
                os.unlink(f"{folder}/{name}")
        files.write(f"{folder}/smoke.hip", source.encode())
    partial = f"{folder}/partial-{os.getpid()}"
    command = ["env", f"TMPDIR={folder}", compiler, *flags, f"{folder}/smoke.hip", "-o", partial, *libraries]
    outcome = session.run(command, _BUILD_SECONDS)
    if outcome.status != 0:
        return Build(None, smoke.build_failure(outcome)._replace(command=session.by_hand(command)))
    with rights.acting_as(as_user):
        os.replace(partial, program)
    changes.describe(program, f"is built for {', '.join(targets)}")
    return Build(program)


def with_protection(host: Host, install: Install) -> Install:
    """The facts do not tell whether an install can be altered if a link has led out of /opt."""
    if install.is_shared_in_opt:
        return install
    return replace(install, alterable=protection.first_unprotected(host, install.aliases, [install.path]))


def _read_by_the_compiler(install: Install) -> list[str]:
    own = [] if install.path == "/usr" else [f"{install.path}/{name}" for name in ("include", "lib", "llvm")]
    return [*own, *filter(None, [install.device_libs]), "/usr/local/include", "/usr/include"]


def remove(changes: Changes) -> None:
    folder = SMOKE_CACHE if os.geteuid() == 0 else os.path.expanduser(f"~/.cache/{MARK}/smoke")
    with changes.exclusive():
        if changes.host.is_dir(folder) and changes.describe(folder, "is removed, with its builds"):
            cache = changes.local(folder)
            changes.warnings += [f"{own} stays: its owner cannot empty it." for own in _remove_builds(cache)]
            files.prune(os.path.dirname(cache), os.path.dirname(os.path.dirname(cache)))
        smoke_record.remove(changes)
        smoke_history.remove(changes)
        if changes.may_record:
            with changes.recording() as state:
                state.smoke = None


def _remove_builds(cache: str) -> list[str]:
    """Each account empties its own folder, into which it may have moved anything. Returns those that stay."""
    for own in [entry.path for entry in os.scandir(cache) if entry.is_dir(follow_symlinks=False)]:
        with rights.acting_as(rights.shared_by(rights.account(os.lstat(own).st_uid))):
            shutil.rmtree(own, ignore_errors=True)
        with suppress(OSError):
            os.rmdir(own)
    staying = [entry.path for entry in os.scandir(cache) if entry.is_dir(follow_symlinks=False)]
    if not staying:
        shutil.rmtree(cache)
    return staying
