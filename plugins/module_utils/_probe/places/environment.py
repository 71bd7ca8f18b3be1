"""GPU variables, in the order in which logins and services come to have them."""

from __future__ import annotations

import posixpath
import re
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import groupby, islice
from typing import TYPE_CHECKING, Generator, Iterable, Iterator, Literal, Mapping

from ..._formats.errors import FormatError, OverLimit
from ..._formats.syntax.sh_words import only_for_bash
from ..._formats.text import environment as formats
from ..._formats.text.environment import Assignment, Entry
from ..._formats.text.shell import NOT_FOLLOWED, Budget, Shell
from ..._model import known_programs
from ..._model.findings import Fix
from ..._model.managed import MARK
from ..._model.places import Setting, effective
from ..._model.scope import SYSTEM, Scope
from ..fs import rights
from ..fs.host import MAX_TEXT_BYTES, Host, Problem
from ..fs.walk import can_exist
from . import held_back, path_variables
from .accounts import User

if TYPE_CHECKING:
    from ..._formats.syntax.sh_watch import Watch

# A closed list: these files also hold tokens and passwords.
GPU_VARIABLE = re.compile(
    r"HSA_OVERRIDE_GFX_VERSION(_[0-9]{1,4})?|(ROCR|HIP|CUDA)_VISIBLE_DEVICES|GPU_DEVICE_ORDINAL|"
    r"HSA_(XNACK|ENABLE_SDMA|FORCE_FINE_GRAIN_PCIE)|ROC_ENABLE_PRE_VEGA|ROCM_(PATH|HOME)|"
    r"HIP_(PATH|PLATFORM|CLANG_PATH|DEVICE_LIB_PATH)|(ROCBLAS|HIPBLASLT)_TENSILE_LIBPATH|ROCBLAS_USE_HIPBLASLT|"
    r"TORCH_BLAS_PREFER_HIPBLASLT|(AMD)?GPU_TARGETS|HCC_AMDGPU_TARGET|PYTORCH_ROCM_ARCH|"
    r"FLASH_ATTENTION_TRITON_AMD_ENABLE|MIOPEN_DEBUG_CONV_WINOGRAD|"
    rf"JAX_PLATFORMS|BNB_ROCM_VERSION|RUSTICL_ENABLE|{'|'.join(known_programs.switches())}"
)
# Each alone can decide whether a program runs, so a value that is not sure leaves its place not known.
DECIDING = r"HSA_OVERRIDE_GFX_VERSION(_[0-9]{1,4})?|(ROCR|HIP|CUDA)_VISIBLE_DEVICES|HSA_XNACK|ROCBLAS_TENSILE_LIBPATH"
# These serve the probes, and are left out of the facts. So are other variables that name a path to ROCm.
SEARCH_VARIABLES = ("PATH", "LD_LIBRARY_PATH", "LD_PRELOAD", "GLIBC_TUNABLES", "CC", "TRITON_HIP_LLD_PATH")
PAM_ENV_CONF = "/etc/security/pam_env.conf"
ENVIRONMENT_D, OWN_ENVIRONMENT_D = "/etc/environment.d/*.conf", ".config/environment.d/*.conf"
USUAL_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
NOT_READ = "$(not read)"  # for a value past a limit. Like any value that needs a command, it is not judged
COST_OF_A_FILE, _COST_OF_A_TEST = 1024, 256
MAX_SIZE_IN_A_PROGRAM = 8 << 10  # the facts repeat a launcher's or a process's settings in each of its programs
_MAX_SIZE = 64 << 10
_SIZE_OF_A_SETTING = 100
_MAX_SETTINGS = 256
_MAX_VALUE = 1024
_MAX_SEARCH_VALUE, _MAX_FOLDERS = 60_000, 1024  # less than where `Shell` cuts a value
_PATH_VARIABLES = ("ROCM_PATH", "ROCM_HOME", "HIP_PATH", "LD_LIBRARY_PATH")
_OF_THE_FIRST_PROCESS = "/proc/1/environ"
_MARKS_A_GAP = "GLIBC_TUNABLES"  # few set it, so no later file or launcher takes the mark away
WRITE_IT_PLAINLY = (
    "Correct that line, or give GPU variables plain values there. gpulab-rocm try shows what a program does."
)
Reader = Literal["pam_env", "systemd"]
_TRAPS: dict[Reader, dict[str, str]] = {
    "pam_env": {r"\0|^.{1023}": "is too long for some releases of pam_env, or is no text"},
    "systemd": {
        r"\0|^[ \t]*[^#; \t\n].*\ufffd": "is no text in UTF-8, so systemd may refuse the file",
        rf"^[ \t]*[#;].*\\\n[ \t]*({GPU_VARIABLE.pattern})": "ends in a backslash, which hides the next before systemd 254",
    },
}
_Stream = Generator[Setting, None, None]


def of_system(host: Host, container: bool, recorded: Mapping[str, str]) -> list[Setting]:
    found = _system(host, container, recorded)
    if container:
        _pass_over_a_closed_first_process(host, found)
    return _without_long_values(host, found)


def _pass_over_a_closed_first_process(host: Host, in_files: list[Setting]) -> None:
    """What a container was started with reaches this process too, unless a login has cleared it for everyone.

    So nothing is lost, as long as the files account for each GPU variable that this process has.
    """
    problem = host.problems.get(_OF_THE_FIRST_PROCESS)
    if problem and problem.expected:
        own = {setting.name for setting in of_process(host, "self", SYSTEM) if GPU_VARIABLE.fullmatch(setting.name)}
        if own <= {setting.name for setting in in_files}:
            del host.problems[_OF_THE_FIRST_PROCESS]


def of_user(host: Host, user: User, system: Iterable[Setting]) -> list[Setting]:
    scope, held = Scope("user", user.name), _held_back(host, user)
    start = {"PATH": USUAL_PATH, **effective([*system, *held], scope), "HOME": user.home}
    with host.on_the_word_of(rights.account(user.uid)):
        shell = Shell(start)
        return [*held, *bounded(host, user.home, scope, _user(host, user, shell), shell.budget)]


def of_script(host: Host, path: str, system: Iterable[Setting]) -> list[Setting]:
    shell = Shell(effective(system, SYSTEM), export_all=True, launcher=True)
    scope = Scope("script", path)
    return bounded(host, path, scope, _shell_files(host, [path], shell, scope), shell.budget)


def of_process(host: Host, pid: str, scope: Scope) -> list[Setting]:
    path = f"/proc/{pid}/environ"
    return bounded(host, path, scope, _process(host, path, scope), Budget(), MAX_SIZE_IN_A_PROGRAM)


def within_reach(host: Host, settings: Iterable[Setting], user: User) -> dict[str, str]:
    """An account's variables, for the probes to follow: without the paths that are closed to that account."""

    def is_closed(path: str) -> bool:
        with host.on_the_word_of(rights.account(user.uid)):
            try:
                host.check_listable(path)
            except OSError as error:
                return isinstance(error, PermissionError)
        return False

    variables = effective(settings, Scope("user", user.name))
    for name in variables.keys() & _PATH_VARIABLES:
        paths = [path for path in variables.pop(name).split(":") if can_exist(path) and not is_closed(path)]
        variables.update({name: ":".join(paths)} if paths else {})
    return variables


def keep(assignments: Iterable[Assignment], path: str, scope: Scope) -> Iterator[Setting]:
    managed = MARK in posixpath.basename(path) and path.startswith("/etc/")
    for name, value in assignments:
        if is_shown(name) or name in SEARCH_VARIABLES or path_variables.paths_in(name, value):
            yield Setting(name, value, path, managed, scope)


def is_shown(name: str) -> bool:
    """Whether the facts hold a variable's value."""
    return bool(GPU_VARIABLE.fullmatch(name))


def bounded(
    host: Host, subject: str, scope: Scope, settings: _Stream, budget: Budget, max_size: int = _MAX_SIZE
) -> list[Setting]:
    """The settings of one account, script, unit or process, as far as the limits allow. `budget` is their reader's."""
    found: list[Setting] = []
    size, is_whole = 0, False
    with host.guard(subject), closing(settings):
        for setting in settings:
            size += size_in_facts(setting)
            if len(found) == _MAX_SETTINGS:
                raise OverLimit(f"GPU variables are set more than {_MAX_SETTINGS} times")
            if size > max_size:
                raise OverLimit(f"its GPU variables take more than {max_size} characters")
            found.append(setting)
        is_whole = not budget.spent
    found = _without_long_values(host, found)
    return found if is_whole else [*found, mark_of_a_gap(subject, scope)]


def size_in_facts(setting: Setting) -> int:
    if not is_shown(setting.name):
        return 0
    value = NOT_READ if is_too_long(setting) else setting.value or ""
    return _SIZE_OF_A_SETTING + len(value) + len(setting.file)


def is_too_long(setting: Setting) -> bool:
    value = setting.value or ""
    if not is_shown(setting.name):
        return len(value) > _MAX_SEARCH_VALUE or value.count(":") >= _MAX_FOLDERS
    return len(value) > _MAX_VALUE


def has_a_gap(variables: Mapping[str, str]) -> bool:
    """Whether a limit, or a line that is not followed, left any of a place's variables unread."""
    return any(NOT_READ in variables.get(name, "") for name in (_MARKS_A_GAP, "LD_LIBRARY_PATH"))


def mark_of_a_gap(file: str, scope: Scope, why: str = "") -> Setting:
    """Every program's answer depends on this variable, so none is given for a place that was read in part."""
    return Setting(_MARKS_A_GAP, NOT_READ + why, file, False, scope)


def lines_not_followed(settings: Iterable[Setting]) -> dict[str, str]:
    """By file, the first reason that the mark of a gap gives."""
    found: dict[str, str] = {}
    for mark in (setting for setting in settings if setting.name == _MARKS_A_GAP):
        if why := (mark.value or "").partition(NOT_READ)[2]:
            found.setdefault(mark.file, why)
    return found


def not_known(host: Host, path: str, why: str, scope: Scope) -> Setting:
    """Notes a line that is not followed, and returns the mark of that gap."""
    is_own = scope.kind == "user" and not path.startswith("/etc/")
    host.problems.setdefault(path, Problem(why, False, Fix("user" if is_own else "hand", WRITE_IT_PLAINLY)))
    return mark_of_a_gap(path, scope, why)


def doubts_in(text: str, entries: Iterable[Entry], reader: Reader) -> Iterator[str]:
    """The lines of a file of variables whose effect on the GPU is not known."""
    if not GPU_VARIABLE.search(text):
        return
    for entry in entries:
        name, value = entry.assignment or ("", None)
        if re.fullmatch(DECIDING, name) and re.search(r"[$`\\]", value or ""):
            yield f"line {entry.line} gives {name} a value that is not followed"
    for pattern, why in _TRAPS[reader].items():
        if found := re.search(pattern, text, re.MULTILINE):
            yield f"line {text.count(chr(10), 0, found.start()) + 1} {why}"


def _without_long_values(host: Host, settings: list[Setting]) -> list[Setting]:
    too_long = list(filter(is_too_long, settings))
    for setting in too_long:
        fix = f"Shorten or remove {setting.name} there."
        host.problems.setdefault(setting.file, Problem(f"{setting.name} is too long", False, fix))
    kept = [replace(setting, value=NOT_READ) if is_too_long(setting) else setting for setting in settings]
    return [*kept, mark_of_a_gap(too_long[0].file, too_long[0].scope)] if too_long else kept


def _process(host: Host, path: str, scope: Scope) -> _Stream:
    text = host.read(path, private=True) or ""
    problem = host.problems.get(path)
    if problem and not problem.expected:  # a closed one is usual, and leaves no gap
        raise FormatError(problem.reason)
    pairs = (entry.partition("=") for entry in text.split("\0"))
    yield from keep(((name, value) for name, _sign, value in pairs), path, scope)


def _system(host: Host, container: bool, recorded: Mapping[str, str]) -> list[Setting]:
    from ..._formats.text import environment_block  # `gpulab-rocm run` reads no login's files

    found = of_process(host, "1", SYSTEM) if container else []  # what the image and `run --env` set
    conf, shared = (host.read(path) or "" for path in (PAM_ENV_CONF, environment_block.PATH))
    found += keep(formats.pam_env_conf(conf), PAM_ENV_CONF, SYSTEM)
    found += _first_doubt(host, PAM_ENV_CONF, doubts_in(conf, formats.pam_conf_entries(conf), "pam_env"), SYSTEM)
    for ours, lines in groupby(environment_block.classify(shared, recorded), lambda line: line.ours):
        assignments = formats.pam_environment("".join(line.text for line in lines))
        found += (replace(setting, managed=ours) for setting in keep(assignments, environment_block.PATH, SYSTEM))
    found += _first_doubt(
        host, environment_block.PATH, doubts_in(shared, formats.pam_entries(shared), "pam_env"), SYSTEM
    )
    shell = Shell({"PATH": USUAL_PATH, **effective(found, SYSTEM)})
    for path in host.glob(ENVIRONMENT_D):
        with host.guard(path):
            found += _environment_d(host, path, shell, SYSTEM)
    paths = host.glob("/etc/profile", "/etc/bash.bashrc", "/etc/profile.d/*.sh", "/etc/bashrc")
    return [*found, *_shell_files(host, paths, shell, SYSTEM)]


def _first_doubt(host: Host, path: str, doubts: Iterator[str], scope: Scope) -> list[Setting]:
    return [not_known(host, path, why, scope) for why in islice(doubts, 1)]


def _environment_d(host: Host, path: str, shell: Shell, scope: Scope) -> Iterator[Setting]:
    """The shell that starts later has these variables."""
    text, entries = charged_text(host, path, shell.budget, private=scope != SYSTEM), []
    for entry in formats.environment_d_entries(text, shell.variables):
        entries.append(entry)
        if entry.assignment:
            shell.budget.spend(len(entry.assignment[1] or ""))
            shell.export(*entry.assignment)
            yield from keep([entry.assignment], path, scope)
    yield from _first_doubt(host, path, doubts_in(text, entries, "systemd"), scope)


def _held_back(host: Host, user: User) -> list[Setting]:
    """What an account gets in the place of the system's variables, if the override is held back for it."""
    if user.name not in (host.read(held_back.ACCOUNTS) or "").split("\n"):
        return []
    others, own = (
        dict(formats.pam_environment(host.read(path) or ""))
        for path in (held_back.OTHERS_VARIABLES, held_back.THEIR_VARIABLES)
    )
    return [Setting(name, own.get(name), held_back.ACCOUNTS, True, Scope("user", user.name)) for name in others]


def _user(host: Host, user: User, shell: Shell) -> _Stream:
    scope = Scope("user", user.name)
    for path in host.glob(f"{user.home}/{OWN_ENVIRONMENT_D}", private=True):
        yield from _environment_d(host, path, shell, scope)
    if user.shell.endswith("fish"):
        from ..._formats.text import fish

        own = f"{user.home}/.config/fish"
        patterns = (f"{own}/fish_variables", f"{own}/conf.d/*.fish", "/etc/fish/conf.d/*.fish", "/etc/fish/config.fish")
        for path in host.glob(*patterns, f"{own}/config.fish", private=True):
            yield from keep(fish.read(charged_text(host, path, shell.budget), shell.budget), path, scope)
        return
    if user.shell.endswith("zsh"):
        folders = ("/etc/", "/etc/zsh/", f"{user.home}/.")
        paths = [f"{folder}{name}" for name in ("zshenv", "zprofile", "zshrc") for folder in folders]
    elif (host.real(user.shell) or user.shell).endswith("/dash"):
        paths = [f"{user.home}/.profile"]
        text = charged_text(host, paths[0], shell.budget)
        yield from _first_doubt(host, paths[0], only_for_bash(text if GPU_VARIABLE.search(text) else ""), scope)
    else:
        profile = host.first(*(f"{user.home}/{name}" for name in (".bash_profile", ".bash_login", ".profile")))
        paths = [*filter(None, [profile]), f"{user.home}/.bashrc"]
    yield from _shell_files(host, paths, shell, scope, within=f"{host.real(user.home)}/")


def charged_text(host: Host, path: str, budget: Budget, private: bool = True) -> str:
    """Even an empty file costs, so that there is an end to their number too. So does one that is too large to read."""
    budget.spend(COST_OF_A_FILE)
    text = host.read(path, private=private)
    unread = host.stat(path) if text is None else None
    budget.spend(unread.st_size if unread and unread.st_size > MAX_TEXT_BYTES else len(text or ""))
    return text or ""


def charged_texts(host: Host, pattern: str, budget: Budget) -> dict[str, str]:
    """The text of each file that matches, as far as the budget goes."""
    texts = {}
    for path in host.glob(pattern, private=True):
        if budget.spent:
            break
        with host.guard(path):
            texts[path] = charged_text(host, path, budget)
    return texts


def with_its_guard(host: Host, setting: Setting, tested: list[str]) -> Setting:
    """`[ -d /opt/rocm/bin ] && PATH=...` suits hosts without that folder too."""
    value = setting.value or ""
    about_it = (path for path in tested if path.startswith("/") and (path_variables.rocm_in(path) or path) in value)
    return replace(setting, guarded=any(can_exist(path) and host.is_gone(path) for path in about_it))


def watch(host: Host, budget: Budget) -> Watch:
    """For a shell whose lines about the GPU have to be followed, or named."""
    from ..._formats.syntax.sh_watch import Watch  # `gpulab-rocm run` seldom reads a script

    def exists(path: str) -> bool | None:
        budget.spend(_COST_OF_A_TEST + len(path))
        if not can_exist(path) or (path.startswith("/dev/") and not host.was_live):
            return None
        if host.is_gone(path):
            return False
        return None if host.is_closed(path) else host.exists(path)

    return Watch(GPU_VARIABLE.fullmatch, re.compile(DECIDING).fullmatch, exists)


def _shell_files(host: Host, paths: list[str], shell: Shell, scope: Scope, within: str = "/") -> _Stream:
    from .profiles import Profiles

    text_of = partial(charged_text, host, budget=shell.budget, private=scope != SYSTEM)
    in_doubt = set()
    for name, value, path in Profiles(host, shell, watch(host, shell.budget), text_of, within).read(paths):
        if name != NOT_FOLLOWED:
            yield from (with_its_guard(host, setting, shell.tested) for setting in keep([(name, value)], path, scope))
        elif path not in in_doubt:
            in_doubt.add(path)
            yield not_known(host, path, value or "", scope)
