"""What uninstall ends with, in the place of the table."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from ..._terminal import printable
from .. import overview, problems, terminal
from ..fleet import Host, Report


def explanation(report: Report, is_preview: bool) -> str:
    """The hosts' findings are left out, since an uninstall is meant to bring some of them back."""
    done = {host.name: host.removal for host in report.hosts if host.removal}
    untouched = [name for name, removal in done.items() if not removal.removed]
    removed, kept = ("Would remove", "Would keep") if is_preview else ("Removed", "Kept")
    paragraphs = [
        list(_by_hosts(removed, ((name, removal.removed) for name, removal in done.items()))),
        [f"{removed} nothing on {terminal.some(untouched)}."] if untouched else [],
        list(_by_hosts(kept, ((name, removal.kept) for name, removal in done.items()))),
        *(list(terminal.of_cause(cause)) for cause in _failures(report.hosts)),
    ]
    return "\n\n".join("\n".join(map(printable, lines)) for lines in paragraphs if lines)


def _failures(hosts: list[Host]) -> list[overview.Cause]:
    return [cause for cause in overview.by_cause(hosts) if cause.id in problems.OF_THE_RUN]


def _by_hosts(heading: str, of_each: Iterable[tuple[str, Sequence[str]]]) -> Iterator[str]:
    """Each thing stands once, under the hosts that share it."""
    having: dict[str, list[str]] = {}
    for name, things in of_each:
        for thing in things:
            having.setdefault(thing, []).append(name)
    shared: dict[tuple[str, ...], list[str]] = {}
    for thing, names in having.items():
        shared.setdefault(tuple(names), []).append(thing)
    for hosts, things in shared.items():
        yield f"{heading} on {terminal.some(hosts)}:"
        yield from (f"  {thing}" for thing in things)
