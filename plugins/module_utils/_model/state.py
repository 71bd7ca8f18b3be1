"""The record of what the collection has changed on a host: its shape, and its stored form."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, field
from typing import (
    Any,
    Dict,
    Literal,
    Mapping,
    NamedTuple,
    Optional,
    Sequence,
    TypeVar,
)

from .._formats.families import Manager, Vendor
from .._formats.gfx import TARGETS
from .._formats.text.environment import NAME
from .managed import MARK
from .plain import decode, require

STATE_FILE = f"/var/lib/{MARK}/state.json"
STATE_SCHEMA = 1
OWN_VARIABLES = ("ppfeaturemask", "ttm")  # the keys under `boot` that are not from rocm_driver_options

Owner = Literal["sdk", "driver", "python"]
Asker = Literal["role", "task"]
Editor = Literal["grubby", "rpm-ostree", "kernelstub", "cmdline"]  # of a command line that others write too
BootMethod = Literal["modprobe", "grub", "grubby", "rpm-ostree", "kernelstub", "cmdline"]
BootStep = Literal["initramfs", "grub", "grubby", "rpm-ostree", "kernelstub", "cmdline"]
RuntimeStep = Literal["ldconfig", "reload"]
_Key = TypeVar("_Key")
_Entry = TypeVar("_Entry")


class Packages(NamedTuple):
    added: Sequence[str]
    # While a transaction is open: the packages that were there, and those asked for.
    before: Optional[Sequence[str]] = None
    installing: Optional[Sequence[str]] = None
    bringing: Sequence[str] = ()  # and the general ones that are then to be marked as automatically installed


class Repository(NamedTuple):
    manager: Manager
    files: Sequence[str]


class DriverAttempt(NamedTuple):
    """An install of AMD's driver that has not ended, and what undoing it goes back to."""

    staying: Mapping[str, str]  # the driver's packages, with their versions
    repository: Optional[Repository]
    release: Optional[str]  # of that repository
    blacklist: Optional[str]  # the text of someone's file, which AMD's package overwrites
    was_reboot_due: bool


class Upgrade(NamedTuple):
    """An upgrade of the SDK that has neither passed nor gone back, and how the host was before it."""

    path: str  # of the install that was in use
    version: str
    source: Vendor
    packages: Mapping[str, str]  # ROCm's, with their versions
    repositories: Sequence[str] = ()  # ours
    ran: Sequence[str] = ()  # the smoke test's stages that ran, each with its GPU
    saved: Mapping[str, Sequence[str]] = {}  # by each package that is replaced in place, its files from before


class SdkHold(NamedTuple):
    """rocm_sdk_hold is on."""

    packages: Mapping[str, str]  # those that it holds, with their versions


class Link(NamedTuple):
    alternative: Optional[str]
    previous: Optional[str]
    manual: bool


class BootRequest(NamedTuple):
    """A whole value, or bits to switch."""

    value: Optional[int] = None
    on: int = 0
    off: int = 0


class Boot(NamedTuple):
    name: str
    value: Optional[str]
    method: Optional[BootMethod]
    previous: Optional[str]
    pending: Sequence[BootStep] = ()
    asked: Mapping[Asker, BootRequest] = {}  # empty in an early record
    live_before: Optional[str] = None  # the module's own value, as seen before the first change


class Reboot(NamedTuple):
    """One that we began, and have not seen to help."""

    boot_id: Optional[str]  # of the boot that it ended
    change: str  # the digest of what the next boot was to have


class TensileFolder(NamedTuple):
    source: Optional[str] = None
    pending: bool = False
    by_task: bool = False  # a task of the user's own chose its kernels, and the role leaves that choice alone


class Builds(NamedTuple):
    """What compilers are told."""

    also_for: Mapping[str, str] = {}  # by a card's target, the one that is added to builds
    any_override: Sequence[str] = ()  # the targets for an account whose own files set or unset the override
    hip_packages: Sequence[str] = ()  # each install's hip-config.cmake


class HeldBack(NamedTuple):
    """Whose logins and jobs get no override."""

    accounts: Sequence[str] = ()
    variables: Mapping[str, str] = {}  # for those, in the place of the host's list of GPUs and lists of targets
    by: Optional[str] = None  # the program, found and everyone's, that holds it back for all


class Runtime(NamedTuple):
    variables: Mapping[str, str] = {}
    created_shared: bool = False
    services: Sequence[str] = ()
    groups: Mapping[str, Sequence[str]] = {}
    pending: Sequence[RuntimeStep] = ()
    restarts: Sequence[str] = ()
    files: Sequence[str] = ()
    cards: Optional[Mapping[str, str]] = None
    withheld: Optional[str] = None
    with_own_variables: Sequence[str] = ()  # the services whose variables are not the host's
    builds: Builds = Builds()
    held_back: HeldBack = HeldBack()


class Choices(NamedTuple):
    """What the inventory chose, so that the command on the host decides as the roles do."""

    override: str = "auto"  # auto, never or a target
    force: bool = False
    passes_as: Mapping[str, str] = {}  # by target, what programs need that bring their own ROCm
    ignore_gpus: Sequence[str] = ()
    ignore_findings: Sequence[str] = ()
    use_integrated: bool = False
    best_effort: bool = False
    sdk_wanted: bool = True
    python_mirror: str = ""
    slurm_wanted: bool = True
    extra_variables: Mapping[str, Optional[str]] = {}  # rocm_runtime_variables. None unsets one


class Command(NamedTuple):
    source: str  # the digest of what the controller sent
    python: str  # the interpreter, and the bytecode that was compiled for it
    sha256: str


class Admitted(NamedTuple):
    """A group that was given the devices."""

    gid: int
    had: Mapping[str, int] = {}  # by device, the permissions that someone else's ACL entry gave it before


class Smoke(NamedTuple):
    cache: str
    proven: Mapping[str, str] = {}  # by target, the tuned kernels whose product was correct


@dataclass
class State:
    """A section for each kind of change."""

    packages: Dict[Owner, Packages] = field(default_factory=dict)
    general_packages: Dict[Owner, Sequence[str]] = field(default_factory=dict)  # kept from apt's autoremove
    repositories: Dict[str, Repository] = field(default_factory=dict)
    extra_versions: Sequence[str] = ()  # rocm_sdk_extra_versions, which may name the main release too
    driver_attempt: Optional[DriverAttempt] = None
    upgrade: Optional[Upgrade] = None
    holds: Dict[str, str] = field(default_factory=dict)  # on the local packages, with their versions
    sdk_hold: Optional[SdkHold] = None
    link: Dict[str, Link] = field(default_factory=dict)
    boot: Dict[str, Boot] = field(default_factory=dict)  # by `ttm`, or the name of an option of amdgpu
    reboot: Optional[Reboot] = None
    tensile: Dict[str, TensileFolder] = field(default_factory=dict)
    runtime: Runtime = field(default_factory=Runtime)
    choices: Choices = field(default_factory=Choices)
    command: Optional[Command] = None
    admitted: Dict[str, Admitted] = field(default_factory=dict)
    placed: Sequence[str] = ()  # the files for the command, hooks, Slurm, CDI and udev, and the folders made for them
    smoke: Optional[Smoke] = None

    @property
    def driver_options(self) -> dict[str, Boot]:
        return {key: entry for key, entry in self.boot.items() if key not in OWN_VARIABLES}

    @property
    def our_holds(self) -> dict[str, str]:
        return {**(self.sdk_hold.packages if self.sdk_hold else {}), **self.holds}


def put(section: dict[_Key, _Entry], key: _Key, entry: _Entry | None) -> None:
    """None drops the entry."""
    if entry is None:
        section.pop(key, None)
    else:
        section[key] = entry


def from_stored(sections: Mapping[str, object]) -> State:
    return decode(State, dict(sections))


def to_stored(state: State) -> dict[str, object]:
    sections = {name: _encode(section) for name, section in vars(state).items()}
    return {name: section for name, section in sections.items() if section}


def to_bytes(state: State) -> bytes:
    return json.dumps({"schema": STATE_SCHEMA, **to_stored(state)}, indent=1, sort_keys=True).encode() + b"\n"


def check_names(state: State) -> None:
    """These reach commands and the file system."""
    saved = state.driver_attempt.repository if state.driver_attempt else None
    files = [path for each in (*state.repositories.values(), saved) if each for path in each.files]
    if state.upgrade:
        files += [state.upgrade.path, *(path for paths in state.upgrade.saved.values() for path in paths)]
    for path in (*files, *state.link, *state.tensile, *state.placed):
        require(re.fullmatch(r"/[^\0]+", path), repr(path), "an absolute path")
    for name in (*state.our_holds, *state.runtime.services, *state.runtime.restarts):
        require(re.fullmatch(r"[^\0/-][^\0/]*", name), repr(name), "the name of a package or a unit")
    for names in (*state.general_packages.values(), *(entry.bringing for entry in state.packages.values())):
        require(all(re.fullmatch(r"[a-z0-9][a-z0-9+.-]*", name) for name in names), repr(names), "a list of packages")
    for version in state.extra_versions:
        require(re.fullmatch(r"[0-9]{1,3}(\.[0-9]{1,3}){2}", version), repr(version), "the version of a release")
    for target in (state.choices.override, *state.choices.passes_as.values()):
        require(target in ("auto", "never", *TARGETS), repr(target), "auto, never or a target")
    for name, value in state.choices.extra_variables.items():
        require(re.fullmatch(NAME, name) and (value or "").isprintable(), repr(name), "a variable of one line")
    for name, admitted in state.admitted.items():
        require(0 <= admitted.gid < 2**32 - 1, f"admitted.{name}.gid", "the number of a group")
    for key, entry in state.boot.items():
        require(key == "ttm" or entry.name == f"amdgpu.{key}", repr(key), "ttm or the name of its option")
        require(re.fullmatch(r"\w+\.\w+", entry.name), repr(entry.name), "the name of a module parameter")


def _encode(value: Any) -> Any:
    if hasattr(value, "_fields"):
        defaults = value._field_defaults
        fields = {name: _encode(item) for name, item in value._asdict().items()}
        return {name: item for name, item in fields.items() if name not in defaults or item != _encode(defaults[name])}
    if isinstance(value, dict):
        return {key: _encode(item) for key, item in value.items()}
    return list(value) if isinstance(value, (list, tuple)) else value
