"""The record of the smoke test's trials, and what each rests on. A trial and the facts take that in the same way."""

from __future__ import annotations

import posixpath
from typing import Iterable, List, Mapping, NamedTuple, Sequence

from .._formats.text.build_variables import TARGET_LISTS
from .._model.facts import Facts
from .._model.installs import Install
from .._model.places import effective
from .._model.programs import Grounds, Program, Recalled, Trial, TrialKind, Workload
from .._model.scope import Scope
from .._model.tensile import Tensile
from .asked import Asked
from .fs import rights, tap
from .fs.host import Host
from .health import last_tests
from .places import accounts, environment
from .places.accounts import User
from .places.caller import Caller

_FOR_LOADING = ("LD_LIBRARY_PATH", "LD_PRELOAD")
_PACKAGES = ("lib*/python*/*-packages/*.dist-info", "lib*/python*/*-packages/*.egg-info")
_ANYONE = User("", rights.NOBODY, rights.NOBODY, [], "/", "")


class _Record(NamedTuple):
    trials: List[Trial]


def read(host: Host) -> list[Trial]:
    record = last_tests.read_part(host, _Record)
    return record.trials if record else []


def recall(host: Host, facts: Facts, asked: Asked) -> list[Recalled]:
    """A caller gets its own account's trials alone and, where it names programs, none of another program."""
    recorded, caller = read(host), asked.caller
    if caller:
        recorded = [trial for trial in recorded if trial.account == caller.user.name]
    names = {trial.account for trial in recorded}
    logins = {name: caller or _by_its_files(host, facts, name) for name in names}
    recalled = [_recall_one(host, facts, trial, logins[trial.account]) for trial in recorded]
    if caller and asked.workloads:
        return [each for each in recalled if each.trial.kind == "gpu" or each.workloads]
    return recalled


def of_gpu(host: Host, facts: Facts, login: Caller, pci: str) -> Trial:
    """A trial that has no outcome yet."""
    return Trial(
        "gpu", pci, pci, login.user.name, Grounds(_of_the_host(host, facts), _of_the_place(host, facts, login))
    )


def of_path(host: Host, facts: Facts, login: Caller, path: str, framework: str | None = None) -> Trial:
    """The same for a program, or for a framework in an environment. The facts have it among their workloads."""
    kind: TrialKind = "framework" if framework else "program"
    key = _key(host, path, framework)
    grounds = _grounds(host, facts, login, path, _judged(host, facts, kind, key, login.user.name))
    return Trial(kind, key, path if is_public(host, path, login.user) else None, login.user.name, grounds, framework)


class _Judged(NamedTuple):
    workload: Workload
    path: str
    programs: list[Program]  # as the account's login loads them


def _recall_one(host: Host, facts: Facts, trial: Trial, login: Caller | None) -> Recalled:
    if login is None:
        return Recalled(trial, None)
    if trial.kind == "gpu":
        return Recalled(trial, of_gpu(host, facts, login, trial.key).rested_on)
    with host.on_the_word_of(rights.account(login.user.uid)):
        judged = _judged(host, facts, trial.kind, trial.key, trial.account)
        # A launcher can load the same framework in another way.
        judged = [each for each in judged if _loading(host, facts, each) == trial.rested_on.loading] or judged
        path = judged[0].path if judged else trial.subject
        if path is None:
            return Recalled(trial, None)
        now = _grounds(host, facts, login, path, judged)
    return Recalled(trial._replace(subject=path), now, [each.workload.path for each in judged])


def _by_its_files(host: Host, facts: Facts, name: str) -> Caller | None:
    user = accounts.find_user(host, name)
    if user is None:
        return None
    if name == facts.connected_as and all(judged.name != name for judged in facts.users):  # the test lends it a group
        user = user._replace(groups=[*user.groups, *(group.gid for group in facts.groups if group.gid is not None)])
    of_system = environment.of_system(host, facts.system.container, facts.record.runtime.variables)
    settings = [*of_system, *environment.of_user(host, user, of_system)]
    # The files are read for a closed list of variables, and the inventory may set others.
    extra = facts.record.choices.extra_variables.items()
    unread = {key: value for key, value in extra if value is not None and not _is_read_in_files(key)}
    return Caller(user, {**unread, **effective(settings, Scope("user", name))})


def _is_read_in_files(name: str) -> bool:
    return bool(environment.GPU_VARIABLE.fullmatch(name)) or name in environment.SEARCH_VARIABLES


def _judged(host: Host, facts: Facts, kind: TrialKind, key: str, account: str) -> list[_Judged]:
    """The workloads that are what a key stands for, or that hold it."""
    found = []
    for workload in facts.workloads:
        programs = [program for program in workload.programs if Scope("user", account) in program.places]
        if kind == "framework":
            named = (each for each in programs if each.framework and _key(host, each.path, each.name) == key)
            found += [_Judged(workload, program.path, [program]) for program in named]
        elif (programs or not workload.programs) and _key(host, workload.path, None) == key:
            found.append(_Judged(workload, workload.path, programs))
    return found


def _key(host: Host, path: str, framework: str | None) -> str:
    """A program's last link stays, since its name can decide what it does."""
    folder, name = posixpath.split(path)
    return _digest(host.real(path) if framework else (host.real(folder), name), framework)


def _grounds(host: Host, facts: Facts, login: Caller, path: str, judged: Sequence[_Judged]) -> Grounds:
    return Grounds(
        host=_of_the_host(host, facts),
        place=_of_the_place(host, facts, login),
        file=_digest(_contents(host, path)),
        loading=_loading(host, facts, judged[0]) if judged else None,
    )


def _loading(host: Host, facts: Facts, judged: _Judged) -> str:
    return _digest([_loaded_by(host, facts, program) for program in judged.programs])


def _of_the_host(host: Host, facts: Facts) -> str:
    cards = [(gpu.pci, gpu.device_id, gpu.gfx, gpu.driver, gpu.kfd_nodes, gpu.mes_firmware) for gpu in facts.gpus]
    driver = (facts.driver.loaded, facts.driver.source) if facts.driver else None
    packages = sorted((package.name, package.version) for package in facts.packages or [] if package.vendor)
    return _digest(cards, facts.system.kernel, driver, packages, _of_an_install(host, facts.active))


def _of_the_place(host: Host, facts: Facts, login: Caller) -> str:
    devices = [(device.path, device.present) for device in facts.devices]
    denied = accounts.denied(host, [device.path for device in facts.devices], login.user)
    return _digest(_gpu_variables(facts, login.variables), devices, denied)


def _gpu_variables(facts: Facts, variables: Mapping[str, str]) -> list[tuple[str, str]]:
    """Those that only tell a build its targets have no say in a run."""
    names = [name for name in variables if environment.GPU_VARIABLE.fullmatch(name) and name not in TARGET_LISTS]
    names += [name for name in (*_FOR_LOADING, *facts.record.choices.extra_variables) if variables.get(name)]
    return [(name, variables[name]) for name in sorted(set(names))]


def _loaded_by(host: Host, facts: Facts, program: Program) -> object:
    """All from which its answers are predicted. So a pass overrules only what was predicted at its time."""
    install = next((each for each in facts.installs if each.path == program.install), None)
    settings = [] if program.through_run else [(setting.name, setting.value) for setting in program.settings]
    return (
        (program.path, program.name, program.platform, program.targets, program.framework),
        sorted(program.packages.items()),
        [(fault.kind, fault.wanted, fault.found) for fault in program.faults],
        _stamps(host, [None if program.framework else program.path, *sorted(filter(None, program.libraries.values()))]),
        settings,
        _of_an_install(host, install),
        _of_tensile(program.tensile),
    )


def _of_an_install(host: Host, install: Install | None) -> object:
    if install is None:
        return None
    libraries = list(filter(None, [install.rocblas, install.hipblaslt]))
    stamps = _stamps(host, [install.hip_library, *(blas.library for blas in libraries)])
    tensile = [_of_tensile(blas.tensile) for blas in libraries]
    return install.path, install.version, sorted(install.components.items()), stamps, tensile


def _of_tensile(tensile: Tensile | None) -> object:
    sets = sorted((tensile.targets or {}).items()) if tensile else []
    return [(target, files.complete, files.tuned, files.source, files.stale) for target, files in sets]


def _contents(host: Host, path: str) -> object:
    """An environment is told by its packages, since Python writes into its folders as it runs."""
    if not host.is_dir(path):
        return _stamps(host, [path])
    patterns = (f"{path}/{pattern}" for pattern in _PACKAGES)
    return sorted({posixpath.basename(package) for package in host.glob(*patterns, private=True)})


def _stamps(host: Host, paths: Iterable[str | None]) -> list[tuple[int, int] | None]:
    statuses = (host.stat(path) for path in paths if path)
    return [(status.st_size, status.st_mtime_ns) if status else None for status in statuses]


def is_public(host: Host, path: str, user: User) -> bool:
    in_a_home = path.startswith(("/home/", f"{user.home}/")) or accounts.at_home_in(host, path)
    return not in_a_home and not accounts.closed_folder(host, path, _ANYONE)


def _digest(*parts: object) -> str:
    return tap.digest(parts)[:32]
