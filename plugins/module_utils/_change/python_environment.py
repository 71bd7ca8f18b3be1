"""Makes a Python environment, and installs into it so that a failure leaves it as it was."""

from __future__ import annotations

import json
import os
import shutil
import stat
from contextlib import ExitStack, contextmanager
from typing import Iterator, Mapping, NamedTuple, Sequence

from .. import _inspection
from .._advice import builds, python_plan
from .._advice.routes import Policy
from .._advice.wheel_choice import Card
from .._advice.wheel_indexes import Install
from .._formats import requirements
from .._formats.errors import FormatError, NewerFormat, Refused
from .._probe import accounts, frameworks, python, python_trust, pythons
from .._probe.accounts import User
from .._probe.host import Host
from .._probe.paths import Way
from .._probe.python_records import SERVED, PythonEnvironment, Receipt
from . import python_folder, wheel_survey
from .changes import Changes, Result
from .python_installer import Installer
from .python_stage import Stage
from .session import Session

_ROOM_PER_BYTE = 4  # the archive, and about three times that once it is unpacked
_UNDONE = "A run was cut short, and the packages from before it have been put back. Run again."


class Request(NamedTuple):
    path: str
    owner: str
    python: str  # what makes a new one
    version: str
    frameworks: Mapping[str, Sequence[str]] = {}  # those to judge, each with the targets that it must serve
    targets: Sequence[str] = ()  # of the cards; each framework must serve one of them
    remove: Sequence[str] = ()
    installs: Sequence[Install] = ()
    wheels: Sequence[str] = ()
    packages: Sequence[str] = ()
    package_index: str | None = None
    forbid: Sequence[str] = ()
    login: str | None = None
    timeout: int = 7200
    policy: Policy = Policy()

    @property
    def pins(self) -> list[str]:
        return [pin for each in self.installs for pin in each.pins]


class _Place(NamedTuple):
    found: PythonEnvironment
    way: Way
    owner: User


def survey(changes: Changes, request: Request, web: wheel_survey.Web, wheel_bytes: int) -> Result:
    """Says what is about to be fetched, and refuses what cannot be had or would not fit."""
    found, way, _owner = _look(changes.host, request)
    if not _has_to_install(found, request):
        return changes.result(notes=[], wheels_needed=False)
    downloads = wheel_survey.downloads(request.installs, request.version, web)
    total = wheel_bytes + sum(each.size or 0 for each in downloads)
    free = shutil.disk_usage(way.existing).free
    if total * _ROOM_PER_BYTE > free:
        raise Refused(f"{found.path} needs about {_size(total * _ROOM_PER_BYTE)}, and its disk has {_size(free)} free.")
    named = [f"{each.pin} ({_size(each.size)})" if each.size else each.pin for each in downloads]
    what = ", ".join([*named, *map(os.path.basename, request.wheels), *request.packages])
    amount = f" at least {_size(total)}" if total else ""
    return changes.result(
        notes=[f"Fetching{amount} for {found.path}: {what or 'pip'}."], wheels_needed=bool(request.wheels)
    )


def ensure(changes: Changes, request: Request) -> Result:
    place = found, _way, owner = _look(changes.host, request)
    has_to_install = _has_to_install(found, request)
    going = "".join(f"{name}=={found.packages[name]}\n" for name in request.remove if name in found.packages)
    coming = [*request.pins, *map(os.path.basename, request.wheels), *request.packages] if has_to_install else []
    if (has_to_install or found.is_half_made) and changes.note(found.path, going, "".join(f"{x}\n" for x in coming)):
        stage = Stage(found.path, request.version, owner)
        installer = Installer(Session(changes.host, owner), request.timeout)
        try:
            with _umask_of(stage), _held(place, stage, installer, request):
                if stage.clear():
                    raise Refused(f"{found.path}: {_UNDONE}")
                if has_to_install:
                    changes.warnings += _install(place, stage, installer, request)
        except PermissionError as error:
            raise Refused(
                f"The work on {found.path} is done as {owner.name}, who may not change {error.filename}."
            ) from None
    return changes.result()


def remove(changes: Changes, request: Request) -> Result:
    """What an account has done to its environment does not keep the host's uninstall from going on."""
    try:
        _remove(changes, request)
    except Refused as error:
        changes.warnings.append(f"{request.path} is not deleted: {error}")
    except OSError as error:
        changes.warnings.append(f"Not all of {request.path} could be deleted as {request.owner}: {error}")
    return changes.result()


def _remove(changes: Changes, request: Request) -> None:
    host = changes.host
    found, way, owner = _look(host, request)
    if not (found.receipt and found.receipt.created):
        return
    site = host.first(f"{found.path}/lib/python*/site-packages")
    if site is None or host.real(site) != site:
        raise Refused("its site-packages is a link, and what that leads to may not be the role's.")
    if changes.note(found.path, "a Python environment\n", ""):
        with Stage(found.path, request.version, owner).locked():
            python_folder.empty(found.path, owner, last=f"{site}/{pythons.RECEIPT}")
        python_folder.remove_empty(way, owner)


def _look(host: Host, request: Request) -> _Place:
    """From the path as it was typed, since it may have changed after the facts."""
    way = pythons.way_to(host, request.path)
    found = pythons.describe(host, way, [request.path])
    if found.kind not in (*SERVED, "missing"):
        raise Refused(f"{found.path} is not a venv, a conda environment or an empty place for one.")
    owner = accounts.find_user(host, request.owner)
    if owner is None:
        raise Refused(f"There is no account {request.owner} to own {found.path}.")
    python_plan.require_fit_for(found._replace(path=way.typed), owner.name)
    if found.kind == "missing":
        python_folder.require_makeable(way, owner)
    if owner.uid == 0:
        _require_roots_alone(host, host.way(request.python) if found.kind == "missing" else way, owner)
    return _Place(found, way, owner)


def _require_roots_alone(host: Host, way: Way, root: User) -> None:
    alterable = python_trust.first_alterable(host, way, root)
    if alterable:
        raise Refused(
            f"Root does no work with {way.typed}, since other accounts can alter {alterable}. "
            "Close that to them, or give the environment to an account and name it as the owner."
        )


def _has_to_install(found: PythonEnvironment, request: Request) -> bool:
    lacks_a_pin = not builds.pins_of(request.installs).items() <= found.packages.items()
    lacks_the_rest = builds.wheels_lacking(found, request.wheels) or builds.packages_moved(found, request.packages)
    return bool(found.kind == "missing" or found.packages.keys() & request.remove or lacks_a_pin or lacks_the_rest)


@contextmanager
def _held(place: _Place, stage: Stage, installer: Installer, request: Request) -> Iterator[None]:
    """The environment exists and is locked. One that was made for this goes again on a failure."""
    found, way, owner = place
    with ExitStack() as stack:
        if found.kind != "missing":
            _require_one_site(stage)
            stack.enter_context(stage.locked())
            yield
            return
        stack.enter_context(python_folder.made(way, owner))
        stack.enter_context(stage.locked())
        if stage.host().names(found.path) != [pythons.LOCK]:
            raise Refused(f"Another run has just made {found.path}. Run again.")
        if owner.uid == 0:  # it may have inherited an ACL
            _require_roots_alone(Host(), Host().way(found.path), owner)
        with ExitStack() as undo:
            undo.callback(python_folder.empty, found.path, owner)
            installer.make_venv(request.python, found.path)
            _write_receipt(stage, stage.live_site, Receipt(created=True))
            yield
            undo.pop_all()


def _require_one_site(stage: Stage) -> None:
    host, site = stage.host(), stage.live_site
    second = "/lib64/".join(site.rsplit("/lib/", 1))
    if {host.real(site), host.real(second)} - {site, None}:
        raise Refused(
            f"{site} is a link, or has a twin in lib64, so it cannot be replaced in one step. Make a new venv."
        )


def _install(place: _Place, stage: Stage, installer: Installer, request: Request) -> list[str]:
    """Returns warnings."""
    found, _way, owner = place
    before, receipt = _installed(stage, stage.live_site), _receipt(stage)
    try:
        stage.open()
        shares = ["--system-site-packages"] if python.sees_system_packages(stage.host(), found.path) else []
        installer.make_venv(f"{found.path}/bin/python", stage.venv, *shares)
        stage.fill()
        uv = pythons.find_uv(stage.host(), owner) if found.has_uv else None
        installer.begin(stage, has_pip="pip" in before, uv=uv)
        _run_the_installs(stage, installer, request)
        unlinked = stage.restore_links()
        _judge(stage, request)
        _write_receipt(stage, stage.site, builds.receipt_for(receipt, request.packages, _installed(stage, stage.site)))
        if _installed(stage, stage.live_site) != before:
            raise Refused("Someone changed its packages meanwhile.")
        stage.swap()
    except Refused as error:
        raise Refused(f"{found.path} was left as it was. {error}".replace(stage.venv, found.path)) from None
    finally:
        stage.clear()
    return [
        f"{stage.live_site}/{name} is no longer a link. What it led to, {target}, was left as it is."
        for name, target in unlinked.items()
    ]


def _run_the_installs(stage: Stage, installer: Installer, request: Request) -> None:
    if request.login and request.package_index:
        installer.log_in(stage, request.package_index, request.login)
    going = [name for name in request.remove if name in _installed(stage, stage.site)]
    if going:
        installer.uninstall(going)
    for install in request.installs:
        free = [requirements.pinned(pin)[0] for pin in install.pins]
        installer.install(install, _constraints(stage, free, ()), f"Installing {', '.join(free)}")
    wheels = []
    for path in request.wheels:
        with open(path, "rb") as source:
            wheels.append(stage.receive(source, os.path.basename(path)))
    if wheels or request.packages:
        constraints = _constraints(stage, builds.in_wheels(request.wheels), request.forbid)
        title = "Installing the packages, with the ROCm builds held as they are,"
        installer.install(Install([*wheels, *request.packages], request.package_index), constraints, title)


def _constraints(stage: Stage, free: Sequence[str] | Mapping[str, str], forbid: Sequence[str]) -> str:
    """Each part of a build stays at its version, and a rival that is not there can have none."""
    versions = frameworks.versions_in(stage.host(), stage.site)
    held = {name: version for name, version in versions.items() if frameworks.is_of_a_build(name)}
    lines = {**{name: f"{name}<0" for name in forbid}, **{name: f"{name}=={each}" for name, each in held.items()}}
    text = "".join(f"{line}\n" for name, line in lines.items() if name not in free)
    return stage.write(f"{stage.scratch}/constraints.txt", text)


def _judge(stage: Stage, request: Request) -> None:
    """pip only warns of an extra that an index lacks, and knows nothing of GPU code."""
    asked = _inspection.Request([], [stage.venv], subsets=["workloads"], policy=request.policy, discover=False)
    facts = _inspection.inspect(stage.host(), asked)
    for name, promised in request.frameworks.items():
        program, is_a_wheel = builds.program_in(facts, stage.venv, name), not promised
        if program is None:
            raise Refused(f"What was installed holds no {name}.")
        lacking = [target for target in promised if not builds.serves(facts, program, target)]
        why = builds.why_broken(facts, program, list(map(Card, request.targets)), takes_a_pack=is_a_wheel)
        if why or lacking:
            why = why or f"it lacks the code or the rocBLAS files for {', '.join(lacking)}"
            raise Refused(f"The {name} that was installed would not use the GPU: {why}.")


def _installed(stage: Stage, site: str) -> dict[str, str]:
    return pythons.installed_in(stage.host(), site)


def _receipt(stage: Stage) -> Receipt:
    try:
        return pythons.read_receipt(stage.host(), stage.live_site)
    except NewerFormat as error:
        raise Refused(f"{stage.live_site}/{pythons.RECEIPT} was {error}.") from None
    except (FileNotFoundError, FormatError):  # then it is not known as ours, and is never deleted
        return Receipt()


def _write_receipt(stage: Stage, site: str, receipt: Receipt) -> None:
    text = json.dumps({"schema": pythons.RECEIPT_SCHEMA, **receipt._asdict()}, indent=1, sort_keys=True)
    stage.write(f"{site}/{pythons.RECEIPT}", f"{text}\n", 0o644)


@contextmanager
def _umask_of(stage: Stage) -> Iterator[None]:
    """New files are as open as the packages that are there, whatever Ansible's own umask."""
    site = stage.host().stat(stage.live_site)
    mask = ~site.st_mode & 0o077 if site else 0o022
    if site and site.st_mode & stat.S_ISVTX:  # others may add to it, and may not change what is there
        mask |= 0o022
    before = os.umask(mask)
    try:
        yield
    finally:
        os.umask(before)


def _size(count: int) -> str:
    return f"{count / 1e9:.1f} GB" if count >= 1e9 else f"{max(count / 1e6, 0.1):.1f} MB"
