"""The report's folder: reading the last report, and writing the four files."""

from __future__ import annotations

import os
import time
from collections.abc import Container, Mapping, Sequence
from pathlib import Path

from ...module_utils._advice.programs import trials
from ...module_utils._change import files
from ...module_utils._formats.errors import FormatError
from ...module_utils._model.managed import decode_record
from ...module_utils._model.plain import decode
from .. import _facts, _secrets
from .._outcome import Outcome, SmokeTest
from . import failed_trials, fleet, history, like_hosts, metrics, peers, render, rows
from .ending import folder as report_folder
from .fleet import Host, Report

KINDS = ("html", "json", "csv", "prom")
Ignored = Mapping[str, Container[str]]  # by host, the ids in its rocm_ignore_findings


def update(folder: Path, report: Report, forget: list[str], ignored: Ignored | None = None) -> tuple[Report, list[str]]:
    """Returns the report with its history, and warnings. Runs that share the folder take turns, so none is lost."""
    report_folder.make(folder)
    with files.locked(str(folder / ".report.lock")):
        previous, warnings = _previous(folder / "report.json")
        past = history.remembered(previous, forget) if previous else []
        report = across_hosts(report, past, ignored or {})
        report = history.with_history(report, past) if previous else report
        shown = rows.of_report(report)
        texts = (
            render.page(report, shown),
            render.as_json(report),
            render.spreadsheet(shown),
            metrics.text(report, shown),
        )
        for kind, text in zip(KINDS, texts, strict=True):
            encoding = "utf-8-sig" if kind == "csv" else "utf-8"
            report_folder.write(folder / f"report.{kind}", text.encode(encoding, "replace"))
    return report, warnings


def across_hosts(report: Report, past: Sequence[Host], ignored: Ignored) -> Report:
    """With what no host can see alone."""

    def ignoring(finding: str) -> set[str]:
        return {name for name, ids in ignored.items() if finding in ids}

    report = failed_trials.carried_over(report, past, ignoring(trials.FAILED))
    return peers.compared(report, past, ignoring(peers.SLOWER))._replace(
        comparisons=like_hosts.compare(report.hosts, past)
    )


def read(data: bytes) -> Report:
    """Its changes and comparisons are of no use to a later run, and are left out."""
    stored = decode_record(data, fleet.SCHEMA)
    try:
        hosts, earlier = list(map(_host, stored["hosts"])), list(map(_host, stored.get("earlier", [])))
        for time_seen in (stored["generated"], *(each.seen for each in earlier)):
            fleet.timestamp(str(time_seen))
        return Report(stored["schema"], str(stored["generated"]), dict(stored["summary"]), hosts, earlier)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise FormatError(f"a part of it is missing or has another shape: {error}") from None


def _previous(path: Path) -> tuple[Report | None, list[str]]:
    try:
        return read(_secrets.without_mirror_paths(path.read_bytes())), []
    except FileNotFoundError:
        return None, []
    except FormatError as error:
        aside = path.with_name(f"{path.name}.set-aside-{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}")
        path.rename(aside)
        return None, [f"The last report cannot be used ({error}). It is kept as {aside}, and the history starts anew."]


def _host(stored: object) -> Host:
    """The earliest reports have no verdict for a host."""
    parts = decode(dict[str, object], stored, exact=False)
    facts = _facts.revive(decode(dict[str, object], parts["rocm"])) if parts["rocm"] else None
    smoke = decode(SmokeTest, parts["smoke"], exact=False) if parts["smoke"] else None
    if smoke:
        smoke.stages()  # which raises for one of another shape
    verdict = Outcome(facts, smoke).verdict if parts["status"] == "ok" else parts["status"]
    entry = {"verdict": verdict, **parts, "rocm": None, "smoke": None}
    return decode(Host, entry, exact=False)._replace(rocm=facts, smoke=smoke)
