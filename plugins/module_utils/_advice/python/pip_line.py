"""The command that gives an environment the build that suits the cards, ready to paste."""

from __future__ import annotations

from typing import Sequence
from urllib.parse import urlsplit

from ..._formats import gfx
from ..._formats.errors import Refused
from ..._formats.text import commands, urls
from ..._model.facts import Facts
from ..._model.programs import Program
from ..._model.python import SERVED, PythonEnvironment
from ..gpus import runtime
from . import builds, python_sharing, wheel_choice
from .wheel_choice import Pick
from .wheel_indexes import FRAMEWORKS, Install

_NEW_VENV = "~/rocm-venv"
_NOT_THE_MIRROR = "The mirror's path is secret, so only rocm_python can use it, and this command asks the internet."


def install_arguments(python: str, install: Install, uv: str | None = None) -> list[str]:
    """The role runs these too. uv takes a prerelease that a dependency pins only if it is told to."""
    words = [uv, "pip", "install", "--python", python] if uv else [python, "-m", "pip", "install"]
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
    try:
        pick = wheel_choice.choose(wanted._replace(mirror="") if is_mirror_secret else wanted)
    except Refused as error:
        return str(error)
    is_broken = bool(builds.why_broken(facts, program, cards))
    is_pinned = _is_pinned(environment, pick)
    if (lacking and lacking not in pick.holds and not is_broken) or (is_pinned and _has_only_bad_files(program)):
        return None
    overrides = [
        f"It needs {runtime.OVERRIDE}={gfx.override_value(target)} for {own}, which gpulab-rocm run sets."
        for own, target in pick.overrides.items()
    ]
    words = [f"Install the ROCm build of {program.name}: {pick.reason}", *pick.notes, *overrides]
    words += [_NOT_THE_MIRROR] if is_mirror_secret else []
    if environment.kind not in SERVED:
        made = _in_a_new_venv(python.path, pick)
        return " ".join([*words, f"Leave this Python as it is, and use a venv, {_NEW_VENV}. Run: {made}"])
    if not ("pip" in environment.packages or environment.kind == "uv" or python.has_ensurepip):
        words.append(f"It has no pip, so the package python{python.version}-venv is needed first.")
    in_place = _in_place(environment, python.path, program, pick, is_pinned)
    who = f"As {environment.owner}, run" if environment.owner else "Run"
    return " ".join([*words, f"{who}: {in_place}"])


def _is_pinned(environment: PythonEnvironment, pick: Pick) -> bool:
    """Whether pip would find nothing to do."""
    return not (builds.lacks_a_pin(environment, pick.installs) or builds.lacks_a_device(environment, pick.installs))


def _has_only_bad_files(program: Program) -> bool:
    """The same files would be refused again."""
    return any(each.stops and each.kind in ("stack", "version") for each in program.faults)


def _in_place(environment: PythonEnvironment, python: str, program: Program, pick: Pick, is_pinned: bool) -> str:
    has_pip = "pip" in environment.packages
    uv = "uv" if environment.kind == "uv" and not has_pip else None
    steps = [install_arguments(python, each, uv) for each in pick.installs]
    going = builds.in_the_way(environment.packages, program.name, builds.pins_of(pick.installs))
    if is_pinned:  # its files are damaged, or were overwritten by another build's
        steps = [[*each, "--force-reinstall"] for each in steps]
    if going:
        steps.insert(-1, uninstall_arguments(python, going, uv))
    if not (uv or has_pip):
        steps.insert(0, [python, "-m", "ensurepip"])
    return " && ".join(commands.line(*words) for words in steps)


def _in_a_new_venv(python: str, pick: Pick) -> str:
    installs = (f"{_NEW_VENV}/bin/python {commands.line(*install_arguments('', each)[1:])}" for each in pick.installs)
    return " && ".join([f"{commands.line(python, '-m', 'venv')} {_NEW_VENV}", *installs])
