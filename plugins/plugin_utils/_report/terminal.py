"""The report for the terminal: a table, each cause once for the fleet, and what changed. A host's text stays text."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ...module_utils._formats.text import lists
from .._terminal import printable
from . import headlines, history, overview, programs, skips, suspects
from .fleet import Report, counted
from .rows import Row

_HEADINGS = ("HOST", "CARD", "GFX", "ROCM", "ROUTE", "SMOKE", "VERDICT", "BASIS", "TOP FINDING")
# The page has the rest.
_MOST_HOSTS, _MOST_WORDINGS, _MOST_KINDS, _MOST_DIFFERENCES = 8, 3, 10, 5


def table(report: Report, rows: list[Row]) -> str:
    cells = (_cells(row, report.age(row.smoke_seen)) for row in rows if row.seen is None)
    lines = [_HEADINGS, *(tuple(printable(cell) or "-" for cell in each) for each in cells)]
    widths = [max(len(line[column]) for line in lines) for column in range(len(_HEADINGS))]
    return "\n".join(
        "  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip() for line in lines
    )


def explanation(report: Report, is_preview: bool = False) -> str:
    """A preview runs no test, which needs no telling."""
    skipped = {} if is_preview else skips.by_reason(report.hosts)
    causes = overview.by_cause(report.hosts)
    paragraphs = [list(of_cause(each)) for each in causes if each.severity != "info"]
    paragraphs += _suspects(report)
    paragraphs += [
        list(_with_hosts("The smoke test skipped something:", skipped)),
        list(_what_ready_rests_on(report)),
        list(_with_hosts("Since the last run:", history.by_kind(report.changes))),
        list(_left_out(report, causes)),
        list(_upgrade(report)),
    ]
    return "\n\n".join("\n".join(map(printable, lines)) for lines in paragraphs if lines)


def some(hosts: Sequence[str]) -> str:
    return lists.some(list(dict.fromkeys(hosts)), _MOST_HOSTS)


def _cells(row: Row, smoke_age: str) -> tuple[str, ...]:
    smoke = f"{row.smoke} {row.gflops} GFLOP/s" if row.gflops else row.smoke
    top = headlines.of(row.top) if row.top else headlines.shortened(row.note)
    return (
        row.host,
        row.card,
        row.gfx,
        row.rocm,
        f"{row.route} (not applied)" if row.awaits_route else row.route,
        f"{row.smoke} ({smoke_age})" if smoke_age else smoke,
        row.verdict,
        row.basis,
        f"{top} (reboot required)".strip() if row.reboot_required else top,
    )


def of_cause(cause: overview.Cause) -> Iterator[str]:
    """No line is folded, so that a command in it can be copied."""
    yield f"{cause.severity.capitalize()}: {cause.id}, on {some(cause.hosts)}"
    is_alike = sum(map(len, cause.fixes.values())) == 1
    for fix, messages in list(cause.fixes.items())[:_MOST_WORDINGS]:
        for message, hosts in _unlike_first(messages)[:_MOST_WORDINGS]:
            yield f"  {message}" if is_alike or len(cause.hosts) == 1 else f"  {some(hosts)}: {message}"
        if len(messages) > _MOST_WORDINGS:
            yield f"  And {len(messages) - _MOST_WORDINGS} more like these."
        if fix:
            yield f"  Fix: {fix}"
    if len(cause.fixes) > _MOST_WORDINGS:
        yield f"  The report has {len(cause.fixes) - _MOST_WORDINGS} more, with other fixes."


def _unlike_first(messages: dict[str, list[str]]) -> list[tuple[str, list[str]]]:
    """An error's reason follows its last colon. So one refused key is not lost behind many hosts that are off."""
    first_of_each = {message.rpartition(": ")[2]: message for message in reversed(messages)}
    leading = set(first_of_each.values())
    return sorted(messages.items(), key=lambda item: item[0] not in leading)


def _suspects(report: Report) -> Iterator[list[str]]:
    """A host's own changes are few already, and each line may end in a command."""
    found = suspects.of(report)
    for lines, hosts in found.changes[:_MOST_WORDINGS]:
        yield [f"What has changed on {some(hosts)}:", *(f"  {line}" for line in lines)]
    for comparison, heading in found.comparisons[:_MOST_WORDINGS]:
        shown, rest = comparison.differences[:_MOST_DIFFERENCES], comparison.differences[_MOST_DIFFERENCES:]
        more = [f"  The report has {len(rest)} more."] if rest else []
        yield [heading, *(f"  {suspects.in_words(difference)}" for difference in shown), *more]
    if max(len(found.changes), len(found.comparisons)) > _MOST_WORDINGS:
        yield ["The report has the suspects of the other hosts that fail."]


def _what_ready_rests_on(report: Report) -> Iterator[str]:
    ready = [host for host in report.hosts if host.verdict == "ready"]
    predicted = [host.name for host in ready if host.basis == "predicted"]
    if predicted:
        yield f"On {some(predicted)}, `ready` is predicted: no cause was found in the files, and no trial counts."
    unsearched = [host.name for host in ready if host.rocm and host.rocm.homes_unsearched and not host.rocm.workloads]
    if unsearched:
        yield f"On {some(unsearched)}, no program was judged, and homes were not searched. rocm_search_homes: true does that."
    in_part = [host.name for host in ready if host.basis == "tried" and host.rocm and programs.any_untried(host.rocm)]
    if in_part:
        yield (
            f"On {some(in_part)} the GPUs were tried, and some programs are only predicted to run. "
            "To have them tried, list their commands in rocm_smoke_test_programs."
        )


def _with_hosts(heading: str, by_words: dict[str, list[str]]) -> Iterator[str]:
    kinds = list(by_words.items())
    if kinds:
        yield heading
    yield from (f"  {some(hosts)}: {words}" for words, hosts in kinds[:_MOST_KINDS])
    if len(kinds) > _MOST_KINDS:
        yield f"  The report has {len(kinds) - _MOST_KINDS} more."


def _upgrade(report: Report) -> Iterator[str]:
    """Nothing is left out, since a line may hold the command that puts a host's packages back."""
    outcomes = overview.by_upgrade(report.hosts)
    if outcomes:
        yield "The upgrade:"
    yield from (f"  {', '.join(hosts)}: {words}" for words, hosts in outcomes.items())


def _left_out(report: Report, causes: list[overview.Cause]) -> Iterator[str]:
    notes = [each.id for each in causes if each.severity == "info"]
    if notes:
        yield f"Notes, in the report: {', '.join(notes)}."
    absent = {each.name for each in report.earlier} - {each.name for each in report.hosts}
    if absent:
        yield f"The report also keeps {counted(len(absent), 'host')} that this run did not see."
