"""Inspects a host while a recorder listens, and makes a capture of that."""

from __future__ import annotations

import json
import re
import time
from typing import Iterable, Mapping, NamedTuple, Sequence, cast

from .._advice.history import snapshot
from .._formats import times
from .._inspection import inspect_to_report
from .._model.facts import Facts
from .._model.history.snapshots import Passed
from .._model.plain import plain
from .._model.trials import LastTry
from .._probe import captured_question
from .._probe.asked import Asked
from .._probe.fs import capture_index, tap
from .._probe.fs.capture_index import Node
from .._probe.fs.host import Host
from .._probe.fs.recording import Recorder
from .._probe.places import accounts
from .kinds import binaries
from .scrubbing import scrub
from .seen import Seen
from .signature import signature

_COSTS_TOO_MUCH = re.compile("it takes more than [0-9]+ characters to read and expand|it sources too many files")


class Made(NamedTuple):
    files: Mapping[str, bytes]  # by their names in the capture's folder
    facts: Facts  # of the host itself, with its real names


class OwnTrials(NamedTuple):
    """From the records of the account that makes the capture."""

    last_try: LastTry | None = None
    last_pass: Passed | None = None


_NO_TRIALS = OwnTrials()


def capture(
    root: str, asked: Asked, also: Sequence[Asked] = (), version: str = "", trials: OwnTrials = _NO_TRIALS
) -> Made:
    """`asked` is what a replay asks by default. What the questions in `also` read is kept too."""
    recorder = Recorder(Host(root).root, binaries.summarizer)
    with recorder.listening():
        host = Host(root)
        facts = inspect_to_report(host, asked)
        for question in also:
            inspect_to_report(Host(root), question)
        for path in [path for path, problem in host.problems.items() if _COSTS_TOO_MUCH.fullmatch(problem.reason)]:
            recorder.note("costly", host.real(path) or path, True)
        if asked.caller:
            accounts.find_user(host, asked.caller.user.name)
    question = plain(captured_question.of(asked))
    plainly = Host(root)
    hostname = plainly.line("/proc/sys/kernel/hostname") or plainly.line("/etc/hostname") or ""
    remembered = [
        text
        for listing in ([] if facts.not_known else snapshot.take(facts, {}))
        for text in (listing.of, *listing.values.values())
        if text
    ]
    scrubbed = scrub(
        Seen(recorder.notes),
        {"question": question, **plain(trials)},
        hostname.partition("\n")[0],
        remembered,
    )
    index = {
        "schema": capture_index.SCHEMA,
        "version": version,
        "time": times.written(time.time()),
        "was_live": host.live,
        "uid": host.reading_uid,
        "findings": signature(facts),
        **cast("dict[str, object]", scrubbed.extras),
        "answers": scrubbed.answers,
    }
    return Made({tap.INDEX: _as_json(index, scrubbed.nodes), **scrubbed.files}, facts)


def _as_json(index: Mapping[str, object], nodes: Mapping[str, Node]) -> bytes:
    """A line for each key and each path, so that it can be read and searched."""

    def lines(pairs: Iterable[tuple[str, object]]) -> str:
        return ",\n".join(f"{json.dumps(key)}: {json.dumps(value)}" for key, value in pairs)

    def stored(node: Node) -> object:
        return plain({name: value for name, value in node._asdict().items() if value != Node._field_defaults[name]})

    paths = lines((path, stored(node)) for path, node in nodes.items())
    return f'{{\n{lines(index.items())},\n"nodes": {{\n{paths}\n}}}}\n'.encode()
