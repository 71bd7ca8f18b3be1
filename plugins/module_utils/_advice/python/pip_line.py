"""The command that gives an environment the build that suits the cards, ready to paste."""

from __future__ import annotations

from typing import Callable, Sequence
from urllib.parse import urlsplit

from ..._formats.errors import Refused
from ..._formats.text import commands, urls
from ..._formats.versions import version_tuple
from ..._model.facts import Facts
from ..._model.programs import Program
from ..._model.python import SERVED, Interpreter, PythonEnvironment
from . import builds, neighbours, python_sharing
from .wheel_choice import Pick, Wanted
from .wheel_indexes import FRAMEWORKS, Install, on_mirror

NEWER_PIP = "pip>=23.2"
_NEW_VENV = "~/rocm-venv"
_NOT_THE_MIRROR = "The mirror's path is secret, so only rocm_python can use it, and this command asks the internet."


def misreads_metadata(pip: str) -> bool:
    """Where an index has metadata (PEP 658), these discard a wheel whose name is spelt otherwise than it was asked."""
    return (22, 3) <= version_tuple(pip) < (23, 2)


def install_arguments(python: str, install: Install, uv: str | None = None) -> list[str]:
    """The role runs these too. uv takes a prerelease that a dependency pins only if it is told to."""
    words = [uv, "pip", "install", "--python", python] if uv else [python, "-m", "pip", "install"]
    if uv and install.indexes and install.is_a_build:  # an index in uv's settings, or a project's, would come first
        words.append("--no-config")
    if uv and install.index_url and any("a0+" in pin for pin in install.pins):
        words.append("--prerelease=allow")
    for option, url in (("--index-url", install.index_url), ("--extra-index-url", install.extra_index_url)):
        words += [option, url] if url else []
    plain = urlsplit(install.index_url or "")
    if plain.scheme == "http" and not uv:  # pip passes over such an index
        words += ["--trusted-host", plain.netloc]
    return [*words, *install.pins]


def uninstall_arguments(python: str, names: Sequence[str], uv: str | None = None) -> list[str]:
    words = [uv, "pip", "uninstall", "--python", python] if uv else [python, "-m", "pip", "uninstall", "-y"]
    return [*words, *commands.operands(*names)]


def advice(facts: Facts, program: Program, lacking: str | None = None) -> str | None:
    """The command comes last, so that it can be copied to the end of the line. None where no build would help.

    `lacking` is the target that the program was found to have nothing for.
    """
    environment = facts.python.at(program.path) if facts.python else None
    cards = builds.cards_of(facts, facts.record.choices.override)
    if not (environment and environment.interpreter and cards and program.framework and program.name in FRAMEWORKS):
        return None
    python = environment.interpreter
    wanted = python_sharing.wanted(facts, environment, [program.name], cards, python.version)
    is_mirror_secret = bool(urls.split_mirror(wanted.mirror).secret_path)
    wanted = wanted._replace(mirror="") if is_mirror_secret else wanted
    try:
        pick = neighbours.choose(facts, environment, wanted)
    except Refused as error:
        return str(error)
    is_broken = bool(builds.why_broken(facts, program, cards))
    is_pinned = _is_pinned(environment, pick)
    would_not_help = lacking and not is_broken and not _supplies(facts, program, pick, lacking)
    if would_not_help or (is_pinned and _has_only_bad_files(program)):
        return None
    words = [f"Install the ROCm build of {program.name}: {pick.reason}", *pick.notes, *pick.override_notes]
    words += [_NOT_THE_MIRROR] if is_mirror_secret else []
    harmed = neighbours.on_another_rocm(facts, environment, wanted, pick)
    words += [f"The {name} that is there needs its present ROCm." for name in harmed]
    if harmed or environment.kind not in SERVED:
        made = _in_a_new_venv(python, wanted, pick)
        return " ".join([*words, f"Leave this Python as it is, and use a venv, {_NEW_VENV}. Run: {made}"])
    words += neighbours.undone_by_uv(environment, [program.name])
    if not ("pip" in environment.packages or environment.kind == "uv" or python.has_ensurepip):
        words.append(f"It has no pip, so the package python{python.version}-venv is needed first.")
    in_place = _in_place(environment, python, wanted, pick)
    return " ".join([*words, _as_its_owner(environment, in_place)])


def to_install(environment: PythonEnvironment, install: Install) -> str | None:
    """None where pip has no say."""
    return _by_pip(environment, lambda python, uv: install_arguments(python, install, uv))


def to_uninstall(environment: PythonEnvironment, names: Sequence[str]) -> str | None:
    """None where pip has no say."""
    return _by_pip(environment, lambda python, uv: uninstall_arguments(python, names, uv))


def _by_pip(environment: PythonEnvironment, arguments: Callable[[str, str | None], list[str]]) -> str | None:
    if environment.interpreter is None or environment.kind not in SERVED:
        return None
    words = arguments(environment.interpreter.path, _uv_for(environment))
    return _as_its_owner(environment, commands.line(*words))


def _as_its_owner(environment: PythonEnvironment, command: str) -> str:
    return f"As {environment.owner}, run: {command}" if environment.owner else f"Run: {command}"


def _uv_for(environment: PythonEnvironment) -> str | None:
    return "uv" if environment.kind == "uv" and "pip" not in environment.packages else None


def _supplies(facts: Facts, program: Program, pick: Pick, target: str) -> bool:
    """Whether the pick has code for a target, or for a sibling that the present build lacks too."""
    sibling, offered = pick.overrides.get(target), pick.serves(program.name)
    return target in offered or bool(sibling and sibling in offered and not builds.serves(facts, program, sibling))


def _is_pinned(environment: PythonEnvironment, pick: Pick) -> bool:
    """Whether pip would find nothing to do."""
    return not (builds.lacks_a_pin(environment, pick.installs) or builds.lacks_a_device(environment, pick.installs))


def _has_only_bad_files(program: Program) -> bool:
    """The same files would be refused again."""
    return any(each.stops and each.kind in ("stack", "version") for each in program.faults)


def _newer_pip(interpreter: Interpreter, pip: str | None, mirror: str) -> list[Install]:
    """The install that has to come first, if any. Before Python 3.12, ensurepip may bring such a pip."""
    is_needed = misreads_metadata(pip) if pip else version_tuple(interpreter.version) < (3, 12)
    return [on_mirror(Install([NEWER_PIP], is_a_build=False), mirror)] if is_needed else []


def _in_place(environment: PythonEnvironment, interpreter: Interpreter, wanted: Wanted, pick: Pick) -> str:
    python, has_pip = interpreter.path, "pip" in environment.packages
    uv = _uv_for(environment)
    steps = [install_arguments(python, each, uv) for each in pick.installs]
    going = builds.in_the_way(environment.packages, wanted.frameworks[0], builds.pins_of(pick.installs))
    if _is_pinned(environment, pick):  # its files are damaged, or were overwritten by another build's
        steps = [[*each, "--force-reinstall"] for each in steps]
    if going:
        steps.insert(-1, uninstall_arguments(python, going, uv))
    if not uv:
        first = _newer_pip(interpreter, environment.packages.get("pip"), wanted.mirror)
        steps = [*(install_arguments(python, each) for each in first), *steps]
    if not (uv or has_pip):
        steps.insert(0, [python, "-m", "ensurepip"])
    return " && ".join(commands.line(*words) for words in steps)


def _in_a_new_venv(python: Interpreter, wanted: Wanted, pick: Pick) -> str:
    installs = [*_newer_pip(python, None, wanted.mirror), *pick.installs]
    steps = (f"{_NEW_VENV}/bin/python {commands.line(*install_arguments('', each)[1:])}" for each in installs)
    return " && ".join([f"{commands.line(python.path, '-m', 'venv')} {_NEW_VENV}", *steps])
