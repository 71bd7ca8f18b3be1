"""What has to be done so that a declared Python environment uses the GPU."""

from __future__ import annotations

import re
from contextlib import suppress
from typing import Iterable, NamedTuple, Sequence

from ..._formats.errors import Refused
from ..._formats.text import requirements
from ..._formats.versions import version_tuple
from ..._model.facts import Facts
from ..._model.programs import Program
from ..._model.python import Interpreter, PythonEnvironment, Receipt
from ..._probe.programs.frameworks import is_of_a_build
from . import builds, neighbours, python_sharing, wheel_choice
from .wanted import WantedEnvironment
from .wheel_choice import Card, Pick
from .wheel_indexes import FRAMEWORKS

# The wheel that holds a framework's GPU code.
_MAIN = {"torch": "torch", "jax": "jaxlib|jax_rocm.*", "tensorflow": "tensorflow.*"}
_CONSENT = "rocm_python_replace: true replaces it."
_FOR_THE_HOST = "rocm_runtime also sets it for the host, if the host's ROCm and programs can do with it."


class Declared(NamedTuple):
    path: str
    owner: str | None = None
    frameworks: Sequence[str] = ("torch",)
    packages: Sequence[str] = ()
    wheels: Sequence[str] = ()
    python: str | None = None

    @property
    def accounts(self) -> list[str]:
        """The owner, and the one whose home the path names."""
        in_home_of = self.path[1:].partition("/")[0] if self.path.startswith("~") else None
        return list(dict.fromkeys(filter(None, [self.owner, in_home_of])))


class Decision(NamedTuple):
    work: WantedEnvironment | None
    notes: list[str]
    warnings: list[str]
    needs_ensurepip: bool = False


class _Changing(NamedTuple):
    """What is to become of the declared frameworks."""

    coming: list[str]  # to be installed, or to get another card's packages
    replaced: list[str]  # of those, the ones whose present build has to go first
    warnings: list[str]


def decide(
    facts: Facts, found: PythonEnvironment, declared: Declared, cards: Sequence[Card], replace: bool
) -> Decision:
    owner = _owner(found, declared)
    require_fit_for(found, owner)
    declared = _with_the_frameworks_in_its_wheels(declared)
    changing = _what_changes(facts, found, declared, cards, replace)
    from_an_index = [name for name in changing.coming if not _wheels_of(declared, name)]
    interpreter, pick = _pick(facts, found, declared, from_an_index, cards)
    wheels = _wheels_to_install(found, declared, changing.coming)

    runs_pip = found.kind == "missing" or changing.coming or wheels or builds.packages_moved(found, declared.packages)
    if not (runs_pip or found.is_half_made or python_sharing.is_unlisted(facts, found, cards, listed_as(facts))):
        return Decision(None, [], changing.warnings)

    present = [program.name for program in builds.on_rocm(facts, found.path)]
    on_rocm = [name for name in FRAMEWORKS if name in declared.frameworks or name in present]
    remove = [name for name in found.packages if changing.replaced and is_of_a_build(name, *changing.replaced)]
    if pick and set(on_rocm) <= set(changing.replaced):
        remove += _rocm_in_the_way(found, pick, replace)
    can_get_pip = "pip" in found.packages or interpreter.has_ensurepip or found.has_uv
    promised = {name: _promised(pick, name, cards) for name in from_an_index} if pick else {}
    work = WantedEnvironment(
        path=declared.path,
        owner=owner,
        python=interpreter.path,
        version=interpreter.version,
        frameworks={name: promised.get(name, []) for name in declared.frameworks},
        remove=remove,
        installs=pick.installs if pick else [],
        wheels=wheels,
        forbid=[rival for name in on_rocm for rival in builds.RIVALS[name]],
        packages=declared.packages,
        targets=[card.gfx for card in cards],
        passes_as={card.gfx: list(card.passes_as) for card in cards},
        host=listed_as(facts),
        seen=python_sharing.fingerprint(found),
    )
    warnings = [*changing.warnings, *neighbours.undone_by_uv(found, changing.replaced)]
    return Decision(work, _notes(found, pick) if pick else [], warnings, bool(runs_pip) and not can_get_pip)


def _with_the_frameworks_in_its_wheels(declared: Declared) -> Declared:
    in_wheels = [name for name in FRAMEWORKS if _wheels_of(declared, name)]
    return declared._replace(frameworks=list(dict.fromkeys([*declared.frameworks, *in_wheels])))


def _what_changes(
    facts: Facts, found: PythonEnvironment, declared: Declared, cards: Sequence[Card], replace: bool
) -> _Changing:
    changing = _Changing([], [], [])
    for name in declared.frameworks:
        if _only_lacks_devices(facts, found, declared, name, cards):
            changing.coming.append(name)
            continue
        is_installed_anew, warning = _verdict(facts, found, declared, name, cards, replace)
        if is_installed_anew:
            changing.coming.append(name)
            changing.replaced.append(name)
        if warning:
            changing.warnings.append(warning)
    return changing


def _wheels_to_install(found: PythonEnvironment, declared: Declared, coming: list[str]) -> list[str]:
    """Not those of a framework that stays: they would replace it, or be built for another one."""
    staying = [name for name in declared.frameworks if name not in coming and _differs(found, declared, name)]
    allowed = [path for path in declared.wheels if not (staying and _is_of(path, *staying))]
    return [path for path in allowed if builds.wheels_lacking(found, [path]) or (coming and _is_of(path, *coming))]


def listed_as(facts: Facts) -> str | None:
    """A host without a GPU does not use the environment. It builds an image, or builds for others."""
    return facts.python.host if facts.python and facts.compute_gpus else None


def _owner(found: PythonEnvironment, declared: Declared) -> str:
    if found.kind == "base":
        raise Refused("it is the system's Python, or another one's own packages. Name a folder for a venv.")
    if found.kind == "other":
        raise Refused("something is there that cannot be read as a venv or a conda environment.")
    owner = declared.owner or found.owner
    if owner is None:
        raise Refused("it would lie in the folder of an account that is gone.")
    return owner


def require_fit_for(found: PythonEnvironment, owner: str) -> None:
    """The work is done as the owner, so nobody else may have a say in which folder it is done in."""
    if found.kind != "missing" and owner != found.owner:
        raise Refused(f"{found.path} belongs to {found.owner or 'an account that is gone'}, not to {owner}.")
    others = [name for name in found.alterable_by if name != owner]
    if others:
        raise Refused(
            f"{found.path} or the way to it can be altered by {others[0]}, so nothing is done there as {owner}. "
            "Name its real owner, or close the folders above it to others (chmod +t keeps a shared one open)."
        )


def _only_lacks_devices(
    facts: Facts, found: PythonEnvironment, declared: Declared, name: str, cards: Sequence[Card]
) -> bool:
    """Whether the role's own build would support more cards with their packages. Adding those takes nothing away."""
    program, receipt = builds.program_in(facts, found.path, name), found.receipt or Receipt()
    if not (program and found.interpreter and (receipt.created or receipt.hosts)) or _wheels_of(declared, name):
        return False
    if builds.why_broken(facts, program, ()) or not _short_of_the_index(facts, found, program, cards):
        return False
    pick = wheel_choice.choose(python_sharing.wanted(facts, found, [name], cards, found.interpreter.version))
    return builds.lacks_a_device(found, pick.installs) and not builds.lacks_a_pin(found, pick.installs)


def _verdict(
    facts: Facts, found: PythonEnvironment, declared: Declared, name: str, cards: Sequence[Card], replace: bool
) -> tuple[bool, str | None]:
    """Whether a framework is to be installed, and a warning where one stays that is not all that it could be."""
    program, is_a_wheel = builds.program_in(facts, found.path, name), bool(_wheels_of(declared, name))
    if program is None or program.framework is None:
        if not replace and _has_the_main_part(found.packages, name):
            raise Refused(f"it has a {name} that could not be judged. {_CONSENT}")
        return True, None
    title = f"{name} {program.framework.version}" if program.framework.version else name
    why = builds.why_broken(facts, program, cards, is_a_wheel)
    if why and cards and found.interpreter and not is_a_wheel:  # consent is not asked for where it would not help
        wheel_choice.choose(python_sharing.wanted(facts, found, [name], cards, found.interpreter.version))
    # One that it only sees among the system's packages is hidden by the new one, and stays where it is.
    if why and not replace and any(is_of_a_build(each, name) for each in found.packages):
        raise Refused(f"its {title} will not use the GPU, since {why}. {_CONSENT}")
    if why:
        return True, None
    if is_a_wheel:
        short = "is not the one in wheels" if _differs(found, declared, name) else None
    else:
        short = _short_of_the_index(facts, found, program, cards)
    return bool(short and replace), f"{title} in {found.path} {short}. {_CONSENT}" if short and not replace else None


def _short_of_the_index(facts: Facts, found: PythonEnvironment, program: Program, cards: Sequence[Card]) -> str | None:
    """A card, or an override of the host's, that it does not support and the index's build would."""
    try:
        version = found.interpreter.version if found.interpreter else ""
        pick = wheel_choice.choose(python_sharing.wanted(facts, found, [program.name], cards, version))
    except Refused:
        return None
    if any(builds.runs_as(facts, program, card.gfx) for card in cards if card.gfx not in pick.runs_as):
        return None  # a card that works is not given up for another
    lacking = [own for own in pick.runs_as if not builds.runs_as(facts, program, own)]
    in_force = {gpu.runs_as or "" for gpu in facts.compute_gpus if gpu.runs_as != gpu.gfx}
    offered = pick.serves(program.name)
    lacking += [each for each in offered if each in in_force and not builds.serves(facts, program, each)]
    return f"does not support {', '.join(lacking)}" if lacking else None


def _pick(
    facts: Facts, found: PythonEnvironment, declared: Declared, frameworks: list[str], cards: Sequence[Card]
) -> tuple[Interpreter, Pick | None]:
    """A new environment gets the system's default Python, unless another one has a better build."""
    interpreters = _interpreters(facts, found, declared)
    if not frameworks:
        return interpreters[0], None
    if not cards:
        raise Refused("the GPU's target is not known, so no build can be chosen.")
    picks, asked = [], [python_sharing.wanted(facts, found, frameworks, cards, each.version) for each in interpreters]
    for interpreter, wanted in zip(interpreters, asked):
        with suppress(Refused):
            picks.append((interpreter, neighbours.choose(facts, found, wanted)))
    if not picks:  # which says what would work
        return interpreters[0], wheel_choice.choose(asked[0])
    return max(picks, key=lambda each: each[1].merit(cards))


def _interpreters(facts: Facts, found: PythonEnvironment, declared: Declared) -> list[Interpreter]:
    if found.kind != "missing":
        if found.interpreter is None:
            raise Refused("its Python is gone, or is now another version. Move the environment away to get a new one.")
        offered = [found.interpreter]
    else:
        offered = facts.python.interpreters if facts.python else []
    wanted = version_tuple(declared.python)
    named = [each for each in offered if not wanted or version_tuple(each.version) == wanted]
    archives = [requirements.archive(path.rpartition("/")[2]) for path in declared.wheels]
    fitting = [each for each in named if all(archive and archive.suits(each.version) for archive in archives)]
    if not fitting:
        needs = "the Python that its wheels are built for" if named else f"Python {declared.python or 3}"
        has = ", ".join(each.version for each in offered) or "none"
        raise Refused(f"it needs {needs}, and {'the host' if found.kind == 'missing' else 'it'} has {has}.")
    return fitting


def _rocm_in_the_way(found: PythonEnvironment, pick: Pick, replace: bool) -> list[str]:
    """PyPI's placeholders, and with consent a ROCm from pip that is of another release or may be damaged."""
    brought = dict(map(requirements.pinned, pick.installs[0].brings))
    installed = {name: version for name, version in found.packages.items() if brought and is_of_a_build(name, "rocm")}
    return [
        name
        for name, version in installed.items()
        if version_tuple(version) < (1,) or (replace and (name in brought or version not in brought.values()))
    ]


def _wheels_of(declared: Declared, framework: str) -> dict[str, str]:
    held = builds.in_wheels(declared.wheels)
    names = [name for name in held if is_of_a_build(name, framework)]
    return {name: held[name] for name in names} if _has_the_main_part(names, framework) else {}


def _has_the_main_part(names: Iterable[str], framework: str) -> bool:
    return any(is_of_a_build(name, framework) and re.fullmatch(_MAIN[framework], name) for name in names)


def _differs(found: PythonEnvironment, declared: Declared, framework: str) -> bool:
    """Whether the wheels would put another version in the place of one that is installed."""
    wheels = _wheels_of(declared, framework)
    return any(found.packages.get(name, version) != version for name, version in wheels.items())


def _is_of(path: str, *frameworks: str) -> bool:
    return any(is_of_a_build(name, *frameworks) for name in builds.in_wheels([path]))


def _promised(pick: Pick, framework: str, cards: Sequence[Card]) -> list[str]:
    in_use = {*pick.runs_as.values(), *(target for card in cards for target in card.passes_as)}
    return [target for target in pick.serves(framework) if target in in_use]


def _notes(found: PythonEnvironment, pick: Pick) -> list[str]:
    pins = " ".join(pin for each in pick.installs for pin in each.pins)
    words = [f"{found.path} gets {pins}, which take several gigabytes.", pick.reason, *pick.notes, *pick.override_notes]
    return [" ".join([*words, _FOR_THE_HOST] if pick.overrides else words)]
