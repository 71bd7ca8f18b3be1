"""`doctor --root`: the findings of an unpacked capture. Nothing is run, and nothing outside it is read."""

from __future__ import annotations

import json
import os
import shutil
from collections import Counter
from typing import Iterator, Sequence

from ..._advice.programs import trials
from ..._capture.signature import signature
from ..._formats.errors import Refused
from ..._inspection import inspect_to_report
from ..._model.facts import Facts
from ..._model.plain import plain
from ..._model.trials import LastTry
from ..._probe import captured_question
from ..._probe.asked import Asked
from ..._probe.fs.capture_index import Index
from ..._probe.fs.host import Host
from .. import doctor, process
from ..findings import exit_status


def main(root: str, paths: Sequence[str], as_json: bool) -> int:
    try:
        host = Host(root)
        if host.capture is None:
            raise Refused(f"root: {root} holds no capture. Unpack one there with tar -xzf.")
        asked = captured_question.in_the_stead_of(Asked(), host.capture)
        facts = inspect_to_report(
            host, asked._replace(workloads=paths, pythons={}, search_homes=False) if paths else Asked()
        )
    except Refused as error:
        process.complain(f"--{error}")
        return os.EX_USAGE
    index, columns = host.capture.index, shutil.get_terminal_size().columns
    about = [*_about(index), *([] if paths else _differences(index, facts))]
    lines = [*map(process.printable, about), *doctor.report(facts, columns, asked.pythons)]
    process.say((json.dumps(plain(facts), indent=1) if as_json else "\n".join(lines)) + "\n")
    return exit_status(facts.verdict)


def _about(index: Index) -> Iterator[str]:
    who = "an ordinary account" if index.uid else "root"
    yield f"A capture of {index.time}, made by {who} with version {index.version}. All below is about that machine."
    passed, last = index.last_pass, index.last_try
    if passed and not (last and (last.time, last.result) == (passed.time, "used_gpu")):
        yield f"Tried at {passed.time}: {', '.join(passed.tried)} {trials.WORDS['used_gpu']}."
    if last:
        yield from _of_the_last_try(last)


def _of_the_last_try(last: LastTry) -> Iterator[str]:
    yield f"Tried at {last.time}: {', '.join(last.tried)} {trials.WORDS[last.result]}."
    details = {
        "Exit status": "none, it was stopped" if last.was_ended else str(last.status or ""),
        "Kernels": str(last.kernels or ""),
        "Cards": ", ".join(last.gpus),
        "Passing as": ", ".join(last.targets),
        "Variables": " ".join(f"{name}={value}" for name, value in last.variables.items()),
        "Steps": ", ".join(f"{step} {result}" for step, result in last.steps.items()),
        "Error": last.error,
        "Causes": ", ".join(last.causes),
    }
    yield from (f"  {label}: {text}" for label, text in details.items() if text)


def _differences(index: Index, facts: Facts) -> Iterator[str]:
    then, now = Counter(index.findings), Counter(signature(facts))
    if then - now:
        yield f"The machine itself also had: {', '.join(then - now)}."
    if now - then:
        yield f"The machine itself did not have: {', '.join(now - then)}."
