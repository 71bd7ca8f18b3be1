"""uninstall.yml: its first task, and what it has removed by its end. Each role gathers for itself."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ...module_utils._advice.sdk import repositories
from ...module_utils._formats.text import lists
from ...module_utils._model.facts import Facts
from ...module_utils._model.managed import COMMAND
from ...module_utils._model.state import State
from .._outcome import Removal
from . import holds, roles, transaction
from .plan import Plan
from .run import Run

_ALWAYS = ("smoke_test", "runtime", "tensile", "driver", "holds")
_ON_REQUEST = ("python", "sdk")
_MOST_NAMES = 6


class _Added(NamedTuple):
    part: str  # of the playbook, that removes it
    words: str


@dataclass(frozen=True, kw_only=True)
class Beginning(Plan):
    holds: holds.Holding  # those to release where the SDK stays
    forgets_sdk: bool
    added: Sequence[str]  # in words, what the collection has put on the host
    parts: Sequence[str]  # those that the tags and the variables let run


def begin(run: Run) -> Beginning:
    """The action has asked by now whether an earlier batch stops this one. Packages go last, but refuse first."""
    if run.selects("driver"):
        transaction.removal(run.facts, "driver")
    if run.variables["rocm_sdk_state"] == "absent" and run.selects("sdk"):
        roles.plan("sdk", run)
    asked = [*_ALWAYS, *(part for part in _ON_REQUEST if run.variables[f"rocm_{part}_state"] == "absent")]
    return Beginning(
        holds=holds.release(run.facts),
        forgets_sdk=_has_only_notes_of_the_sdk(run.facts.record),
        added=[each.words for each in _added(run.facts)],
        parts=[part for part in asked if run.selects("sdk" if part == "holds" else part)],
    )


def _has_only_notes_of_the_sdk(record: State) -> bool:
    """What is recorded beside the SDK stays for as long as packages of ours do."""
    return "sdk" not in record.packages and bool(record.extra_versions or "sdk" in record.general_packages)


def removal(begun: Mapping[str, Sequence[str]], facts: Facts, is_preview: bool) -> Removal:
    """`begun` is the first task's plan, and `facts` are from after the last. What is still in them was not removed."""
    parts = begun["parts"]
    left = [each for each in _added(facts) if not (is_preview and each.part in parts)]
    still_there = {each.words for each in left}
    return Removal(
        removed=[words for words in begun["added"] if words not in still_there],
        kept=[*(_with_its_variable(each, parts) for each in left), *_of_others(facts)],
        is_whole=not is_preview and all(part in parts for part in _ALWAYS),
        reboot_required=facts.reboot_required,
    )


def _with_its_variable(kept: _Added, parts: Sequence[str]) -> str:
    is_unasked = kept.part in _ON_REQUEST and kept.part not in parts
    return f"{kept.words} (to remove: -e rocm_{kept.part}_state=absent)" if is_unasked else kept.words


def _of_others(facts: Facts) -> Iterator[str]:
    if facts.active and "sdk" not in facts.record.packages:
        yield f"ROCm in {facts.active.path}, which the collection did not install"


def _added(facts: Facts) -> list[_Added]:
    record = facts.record
    found = [_Added("smoke_test", "the smoke test's builds and results")] if record.smoke else []
    found += [_Added("runtime", words) for words in _of_the_runtime(record)]
    found += [_Added("tensile", f"the Tensile files in {path}") for path in record.tensile]
    found += [_Added("driver", f"the boot setting {option.name}") for option in record.boot.values()]
    for made in facts.python.environments if facts.python else []:
        if made.declared_as and made.receipt and made.receipt.created:
            found.append(_Added("python", f"the Python environment {made.path}"))
    return [*found, *_of_the_packages(record)]


def _of_the_runtime(record: State) -> Iterator[str]:
    runtime = record.runtime
    if runtime.variables or record.choices.extra_variables:
        yield f"the variables {_some([*runtime.variables, *record.choices.extra_variables])}"
    for group in sorted({group for groups in runtime.groups.values() for group in groups}):
        yield f"{_some([name for name, groups in runtime.groups.items() if group in groups])} in the group {group}"
    if record.admitted:
        yield f"access to the devices for {_some(list(record.admitted))}"
    if record.command:
        yield f"the command {COMMAND}"
    # The record also names the folders that were made for these.
    placed = [path for path in record.placed if not any(other.startswith(f"{path}/") for other in record.placed)]
    yield from (path for path in sorted({*runtime.files, *placed}) if path != COMMAND)


def _of_the_packages(record: State) -> Iterator[_Added]:
    owners = {"sdk": "ROCm", "driver": "AMD's driver", "python": "the Python environments"}
    for owner, packages in record.packages.items():
        if packages.added:
            yield _Added(owner, f"the packages that were installed for {owners[owner]}")
    for owner, names in record.general_packages.items():
        part = "holds" if owner == "sdk" and _has_only_notes_of_the_sdk(record) else owner
        yield _Added(part, f"the rule that keeps {_some(names)} from being autoremoved")
    for name in record.repositories:
        yield _Added("driver" if name == repositories.DRIVER else "sdk", f"the repository {name}")
    yield from (_Added("sdk", f"the link {path}") for path in record.link)
    if record.sdk_hold:
        yield _Added("holds", "the hold on ROCm's packages")
    if record.holds:
        yield _Added("sdk", "the hold on the local packages")


def _some(names: Sequence[str]) -> str:
    return lists.some(sorted(set(names)), _MOST_NAMES)
