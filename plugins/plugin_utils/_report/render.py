"""The report as a spreadsheet, JSON and a page. In each, a host's text stays text."""

from __future__ import annotations

import json

from ...module_utils._model.plain import plain
from . import cells
from .fleet import Report
from .page import document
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
    return document.html(report, rows)
