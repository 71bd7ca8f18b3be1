"""The report as a spreadsheet, JSON and a page. In each, a host's text stays text."""

from __future__ import annotations

import json
from pathlib import Path

import jinja2

from ...module_utils._model.plain import plain
from .._terminal import printable
from . import cells, history, overview, programs, skips, suspects
from .fleet import Report, counted
from .rows import Row

_COLUMNS = (
    "host", "status", "pci", "card", "gfx", "rocm", "route", "route_applied", "smoke", "gflops", "verdict",
    "reboot_required", "finding", "message", "fix", "findings",
)  # fmt: skip


def spreadsheet(rows: list[Row]) -> str:
    by_name = ({**row._asdict(), **_worded(row)} for row in rows)
    lines = [_COLUMNS, *([values[name] for name in _COLUMNS] for values in by_name)]
    return "".join(",".join(map(cells.written, line)) + "\r\n" for line in lines)


def _worded(row: Row) -> dict[str, str]:
    return {
        "status": "earlier" if row.seen else row.status,
        "route_applied": {True: "yes", False: "no", None: ""}[row.route_applied],
        "smoke": f"{row.smoke} (at {row.smoke_seen})" if row.smoke_seen else row.smoke,
        "reboot_required": "yes" if row.reboot_required else "",
        "finding": row.finding,
        "message": f"Last seen at {row.seen}. {row.message}".strip() if row.seen else row.message,
        "fix": row.top.fix if row.top else "",
        "findings": " ".join(dict.fromkeys(each.id for each in row.findings)),
    }


def as_json(report: Report) -> str:
    """A line for each host and each change, so that two reports can be compared with diff."""
    parts = []
    for key, value in plain(report).items():
        lines = ",\n".join(map(json.dumps, value)) if isinstance(value, list) else ""
        parts.append(f'"{key}": [\n{lines}\n]' if lines else f'"{key}": {json.dumps(value)}')
    return "{" + ", ".join(parts) + "}\n"


def page(report: Report, rows: list[Row]) -> str:
    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    jinja = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    shown = [*report.hosts, *(each for each in report.earlier if each.rocm)]
    with_age = [each._replace(name=f"{each.name} ({report.age(each.seen)})") if each.seen else each for each in shown]
    targets, installs = overview.coverage(with_age)
    return jinja.get_template("page.html.j2").render(
        report=report,
        rows=rows,
        counted=counted,
        printable=printable,
        changes=history.by_kind(report.changes),
        skipped=skips.by_reason(report.hosts),
        upgrades=overview.by_upgrade(report.hosts),
        causes=overview.by_cause(with_age),
        judged=[(each, programs.of(each.rocm)) for each in shown if each.rocm and each.rocm.verdict != "no_gpu"],
        suspects=suspects.of(report),
        targets=targets,
        installs=installs,
        legend=overview.LEGEND,
        drift=overview.drift(with_age),
    )
