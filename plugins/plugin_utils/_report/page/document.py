"""The report as one page that loads nothing."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

import jinja2
from markupsafe import Markup

from ....module_utils._model.findings import Finding
from ..._terminal import printable
from .. import headlines, history, overview, programs, skips, suspects
from ..fleet import Host, Report, counted
from ..rows import Row
from . import columns, coverage, hosts, prose


def html(report: Report, rows: list[Row]) -> str:
    def label(entry: Host) -> str:
        return f"{entry.name} ({report.age(entry.seen)})" if entry.seen else entry.name

    shown = hosts.of_report(report, rows)
    entries = [entry for host in shown for entry in host.entries]
    labelled = [entry._replace(name=label(entry)) for entry in entries]
    table = [(host, row) for host in shown for row in host.rows]
    targets, installs = coverage.of_fleet(labelled)
    jinja = _environment(finding for host in shown for finding, _seen in host.findings)
    jinja.globals["report"] = report
    jinja.filters["entry"] = {label(entry): entry for entry in entries}.__getitem__
    return jinja.get_template("page.html.j2").render(
        shown=shown,
        summary=hosts.summary(shown),
        earlier=hosts.from_earlier_runs(shown),
        gpus=hosts.count_gpus(shown),
        headings=columns.KEYS,
        table=zip(table, columns.ranks([row for _host, row in table]), strict=True),
        changes=history.by_kind(report.changes),
        skipped=skips.by_reason(report.hosts),
        upgrades=overview.by_upgrade(report.hosts),
        causes=overview.by_cause(labelled),
        suspects=suspects.of(report),
        targets=targets,
        installs=installs,
        drift=overview.drift(labelled),
    )


def _environment(findings: Iterable[Finding]) -> jinja2.Environment:
    verbatim: dict[str, str] = {}
    for finding in findings:
        if finding.fix_command:
            verbatim[finding.fix] = finding.fix_command
        if "`" in finding.subject:
            verbatim[finding.message] = finding.subject

    def with_code(text: str) -> Markup:
        pieces = prose.pieces(printable(text), verbatim.get(text))
        return Markup().join(Markup("<code>%s</code>") % each.text if each.is_code else each.text for each in pieces)

    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    jinja = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True, finalize=_as_text)
    jinja.filters.update(with_code=with_code, printable=printable)
    jinja.globals.update(counted=counted, coverage=coverage, headlines=headlines, programs=programs)
    return jinja


def _as_text(value: object) -> object:
    """Escaping leaves control characters, with which a host could turn the text around it."""
    is_raw = isinstance(value, str) and not isinstance(value, Markup)
    return printable(value) if is_raw and not str(value).isprintable() else value
