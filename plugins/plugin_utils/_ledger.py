"""What every worker of this run can see: the hosts of a play that did not finish, where each stands in an upgrade, and what
a play's own tasks asked of its facts.

Variables cannot do that: a task's result is one host's, and facts outlive the run in a cache.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ansible import constants
from ansible.plugins.action import ActionBase

from ..module_utils._change import files
from ..module_utils._model import deferral
from ..module_utils._model.deferral import Deferral
from ..module_utils._model.plain import decode, plain
from ._plays.questions import Question
from ._standing import Standing

_UPGRADE, _QUESTIONS, _LOST = "upgrade", "questions", "lost"


class Entry(NamedTuple):
    host: str
    batch: str  # its first host
    batch_size: int
    has_failed: bool = False  # and is not only down, deferred or left
    deferred: Deferral | None = None


def play_of(action: ActionBase) -> str:
    """The same for all of a play's batches."""
    return str(action._task.get_play()._uuid)


def entry_for(variables: Mapping[str, Any]) -> Entry:
    batch = variables["ansible_play_batch"]
    return Entry(str(variables["inventory_hostname"]), str(batch[0]), len(batch))


def add(play: str, entry: Entry) -> None:
    _append(play, entry)


def read(play: str | None) -> list[Entry]:
    entries = (Entry(*line) for line in (_lines(play) if play else []))
    return [entry._replace(deferred=Deferral(*entry.deferred)) if entry.deferred else entry for entry in entries]


def deferred_on(entries: Iterable[Entry], host: str) -> Deferral | None:
    return deferral.merged(entry.deferred for entry in entries if entry.host == host and entry.deferred)


def note(standing: Standing) -> None:
    _append(_UPGRADE, plain(standing))


def standings() -> dict[str, Standing]:
    """The latest of each host."""
    latest = {line["host"]: line for line in _lines(_UPGRADE)}
    return {host: decode(Standing, line) for host, line in latest.items()}


def note_question(host: str, question: Question) -> None:
    _append(_QUESTIONS, [host, question])


def last_question(host: str) -> Question:
    return next((question for name, question in reversed(_lines(_QUESTIONS)) if name == host), {})


def note_why_lost(host: str, error: str) -> None:
    _append(_LOST, [host, error])


def why_lost(host: str) -> str | None:
    return dict(_lines(_LOST)).get(host)


def _append(name: str, line: object) -> None:
    path = _path(name)
    with files.locked(f"{path}.lock"), path.open("a", encoding="utf-8") as stream:
        stream.write(json.dumps(line) + "\n")


def _lines(name: str) -> list[Any]:
    if not _path(name).exists():
        return []
    whole_lines = _path(name).read_text(encoding="utf-8").split("\n")[:-1]  # another worker may be writing the last
    return list(map(json.loads, whole_lines))


def _path(name: str) -> Path:
    """Ansible makes this folder for one run, and removes it at the end."""
    return Path(constants.DEFAULT_LOCAL_TMP, f"gpulab-rocm-{name}.jsonl")
