"""The report as a terminal table, a spreadsheet, JSON and a page. In each, a host's text stays text."""

from __future__ import annotations

import csv
import io
import json
from pathlib import Path

import jinja2

from ...module_utils._probe.records import plain
from .._terminal import printable
from . import fleet, overview

_HEADINGS = ("HOST", "CARD", "GFX", "ROCM", "ROUTE", "SMOKE", "TOP FINDING")
_ERROR_WIDTH = 70


def table(rows: list[fleet.Row]) -> str:
    lines = [_HEADINGS, *(tuple(printable(cell) or "-" for cell in _cells(row)) for row in rows)]
    widths = [max(len(line[column]) for line in lines) for column in range(len(_HEADINGS))]
    return "\n".join(
        "  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip() for line in lines
    )


def _cells(row: fleet.Row) -> tuple[str, ...]:
    route = (
        f"{row.route} (not applied)"
        if row.route_applied == "no" and row.route in ("override", "tensile")
        else row.route
    )
    top = row.finding or ("no compute GPU" if row.verdict == "no_gpu" else row.message)
    if row.status != "ok":
        top = f"{row.status.upper()}: {row.finding if row.smoke and row.finding else _shortened(row.message)}"
    top += " (reboot required)" if row.reboot_required else ""
    return (
        row.host,
        row.card,
        row.gfx,
        row.rocm,
        route,
        f"{row.smoke} {row.gflops} GFLOP/s" if row.gflops else row.smoke,
        top.strip(),
    )


def _shortened(message: str) -> str:
    """Marked, because a name that is cut can read as another name."""
    return message if len(message) <= _ERROR_WIDTH else f"{message[:_ERROR_WIDTH].rsplit(' ', 1)[0]} ..."


def spreadsheet(rows: list[fleet.Row]) -> str:
    """A leading apostrophe keeps a spreadsheet from taking a cell for a formula."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(fleet.Row._fields)
    for row in rows:
        writer.writerow(
            f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell for cell in map(printable, row)
        )
    return text.getvalue()


def as_json(report: fleet.Report) -> str:
    """A line for each host, so that two reports can be compared with diff."""
    head = json.dumps({key: value for key, value in report._asdict().items() if key != "hosts"})
    return f'{head[:-1]}, "hosts": [\n' + ",\n".join(json.dumps(plain(host)) for host in report.hosts) + "\n]}\n"


def page(report: fleet.Report, rows: list[fleet.Row]) -> str:
    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    template = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True).get_template(
        "page.html.j2"
    )
    hosts = report.hosts
    targets, installs = overview.coverage(hosts)
    return template.render(
        report=report,
        rows=rows,
        targets=targets,
        installs=installs,
        causes=overview.findings_by_cause(hosts),
        drift=overview.drift(hosts),
        states={host.name: host.state for host in hosts},
    )
