"""From the GPUs, the Python and the system, to the ROCm builds to install."""

from __future__ import annotations

from typing import Iterable, Iterator, NamedTuple, Sequence

from ..._formats import gfx
from ..._formats.errors import Refused
from ..._formats.versions import version_tuple
from ..gpus import isa, runtime
from .wheel_indexes import DEVICES, INDEXES, Build, Index, Install, on_mirror

_RDNA1_NOTE = (
    "ROCm 10.0 is reported to launch nothing on {} with this kernel. Whether {} does is not known, so test it."
)


class Card(NamedTuple):
    gfx: str
    passes_as: Sequence[str] = ()  # under the overrides that the host has, or is about to get


class Wanted(NamedTuple):
    frameworks: Sequence[str]
    cards: Sequence[Card]  # the most important first
    python: str
    glibc: str | None = None
    kernel: str | None = None
    best_effort: bool = False
    mirror: str = ""
    # For the other hosts that share an environment: the targets that the build must have, and those that it should.
    keeps: Sequence[str] = ()
    if_offered: Sequence[str] = ()


class Pick(NamedTuple):
    installs: list[Install]
    runs_as: dict[str, str]  # for each target that is supported, the one whose code it runs
    holds: list[str]  # the targets that the builds will have code for
    reason: str
    notes: list[str]
    builds: list[Build]

    def serves(self, framework: str) -> list[str]:
        """Of the targets that it holds, those that a framework does not refuse."""
        (build,) = (each for each in self.builds if each.framework == framework)
        return list(filter(build.takes, self.holds))

    @property
    def override_notes(self) -> list[str]:
        return [
            f"It needs {runtime.OVERRIDE}={gfx.override_value(target)} for {own}, which gpulab-rocm run sets."
            for own, target in self.overrides.items()
        ]

    @property
    def overrides(self) -> dict[str, str]:
        return {own: target for own, target in self.runs_as.items() if own != target}

    def merit(self, cards: Sequence[Card]) -> tuple[int, list[bool], int]:
        """Larger is better: more cards, then the more important ones, then fewer overrides."""
        return len(self.runs_as), [card.gfx in self.runs_as for card in cards], -len(self.overrides)


def choose(wanted: Wanted) -> Pick:
    """All frameworks come from one index, since they share its ROCm. Refuses where none has them for any card."""
    pick = _best(wanted)
    if pick is None:
        raise Refused(_what_would_work(wanted))
    return pick


def _best(wanted: Wanted) -> Pick | None:
    picks = filter(None, (_from(index, wanted) for index in INDEXES))
    return max(picks, key=lambda pick: pick.merit(wanted.cards), default=None)


def _from(index: Index, wanted: Wanted) -> Pick | None:
    fitting = {each.framework: each for each in index.builds if wanted.python in each.pythons.split()}
    is_too_new = bool(wanted.glibc) and version_tuple(wanted.glibc) < version_tuple(index.glibc)
    targets = index.targets.split()
    if is_too_new or not (set(wanted.frameworks) <= set(fitting) and set(wanted.keeps) <= set(targets)):
        return None
    builds = [fitting[name] for name in wanted.frameworks]
    runs_as = _served(index, builds, wanted)
    if not all(any(map(build.takes, runs_as.values())) for build in builds):
        return None
    # A card runs the code of the target that it passes as, so under the host's override it needs that one's too.
    in_use = {*runs_as.values(), *(target for card in wanted.cards if card.gfx in runs_as for target in card.passes_as)}
    # A framework that takes the card itself then also works where the override is not set.
    in_use |= {card for card in runs_as if any(build.takes(card) for build in builds)}
    own = sorted(in_use.intersection(targets), key=gfx.sort_key)
    devices = sorted({*own, *wanted.keeps, *wanted.if_offered}.intersection(targets), key=gfx.sort_key)
    has_extras = any(DEVICES in build.pins for build in builds)
    return Pick(
        installs=[on_mirror(each, wanted.mirror) for each in _installs(index, builds, devices)],
        runs_as=runs_as,
        holds=devices if has_extras else targets,
        reason=_reason(index, wanted, runs_as, own if has_extras else []),
        notes=[*_reservations(index, builds, wanted, runs_as), *(build.note for build in builds if build.note)],
        builds=builds,
    )


def _served(index: Index, builds: list[Build], wanted: Wanted) -> dict[str, str]:
    """Each card runs as the target that the most frameworks take: itself, before a sibling."""
    found = {}
    for card in wanted.cards:
        choices = (card.gfx, *isa.donors(card.gfx, wanted.best_effort))
        takers = {each: sum(build.takes(each) for build in builds) for each in choices if each in index.targets.split()}
        target = max(takers, key=takers.__getitem__, default=None)
        if target and takers[target] and not runtime.cannot_launch(card.gfx, index.rocm, wanted.kernel):
            found[card.gfx] = target
    if len(set(found.values())) > 1 and not runtime.aims_per_node(index.rocm):  # one override would hit them all
        return {own: target for own, target in found.items() if own == target}
    return found


def _installs(index: Index, builds: list[Build], devices: list[str]) -> list[Install]:
    extras = ",".join(f"device-{target}" for target in devices)
    pins = _once(pin.replace(DEVICES, extras) for build in builds for pin in build.pins.split())
    brings = _once(name.format(gfx=target) for name in index.brings.split() for target in devices)
    return [Install(pins, index.url, brings=brings), *(build.then for build in builds if build.then)]


def _reason(index: Index, wanted: Wanted, runs_as: dict[str, str], devices: list[str]) -> str:
    cards = ", ".join(own if own == target else f"{own} as {target}" for own, target in runs_as.items())
    reason = f"{index.title} has the newest known build for {cards} and Python {wanted.python}, on ROCm {index.rocm}."
    for_the_override = [target for target in devices if target not in (*runs_as, *runs_as.values())]
    return f"{reason} The host's override needs {', '.join(for_the_override)} too." if for_the_override else reason


def _reservations(index: Index, builds: list[Build], wanted: Wanted, runs_as: dict[str, str]) -> Iterator[str]:
    for card in wanted.cards:
        refusals = list(_refusals(index, builds, card.gfx, wanted.best_effort))
        yield from refusals
        if card.gfx not in runs_as and not refusals:
            yield f"No build supports {card.gfx} together with the other cards."
        is_on_rocm_10 = card.gfx in runs_as and index.rocm.startswith("10.")
        if is_on_rocm_10 and runtime.cannot_launch(card.gfx, "10.0", wanted.kernel):
            yield _RDNA1_NOTE.format(card.gfx, index.rocm)


def _refusals(index: Index, builds: Iterable[Build], target: str, best_effort: bool) -> Iterator[str]:
    """Why the index's code for a card is of no use to these builds."""
    for build in (each for each in builds if target in index.targets.split() and not each.takes(target)):
        refuses = f"{build.framework} refuses {target} by name, whatever code it holds"
        sibling = next(filter(build.takes, isa.donors(target, best_effort)), None)
        yield f"{refuses}, and takes {sibling}." if sibling else f"{refuses}, and takes no sibling that is safe for it."


def _what_would_work(wanted: Wanted) -> str:
    names, cards = " with ".join(wanted.frameworks), ", ".join(card.gfx for card in wanted.cards)
    known = _once(python for index in INDEXES for build in index.builds for python in build.pythons.split())
    pythons = [each for each in sorted(known, key=version_tuple) if _best(wanted._replace(python=each))]
    alone = [name for name in wanted.frameworks if _best(wanted._replace(frameworks=[name]))]
    none = f"No known index has {names} for {cards}"
    if wanted.keeps and _best(wanted._replace(keeps=())):
        return (
            f"{none} that also has {', '.join(wanted.keeps)}, which other hosts that share the environment need. "
            "Give this kind of card a path of its own."
        )
    if pythons:
        return f"{none} on Python {wanted.python}. Use an environment with Python {' or '.join(pythons)}."
    if any(_best(wanted._replace(python=each, glibc=None)) for each in known):
        return f"{none} on a system with glibc {wanted.glibc}. Use a newer system, or a container."
    words = [f"{none}."]
    for index in INDEXES:
        builds = [build for build in index.builds if build.framework in wanted.frameworks]
        words += [each for card in wanted.cards for each in _refusals(index, builds, card.gfx, wanted.best_effort)]
    if not wanted.best_effort and _best(wanted._replace(best_effort=True)):
        return " ".join([*words, "With rocm_best_effort: true it takes a relative's build."])
    words += [f"There is a build of {', '.join(alone)} alone."] if alone else []
    return " ".join([*words, "Build it, or get a community build, and name its files in wheels."])


def _once(items: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(items))
