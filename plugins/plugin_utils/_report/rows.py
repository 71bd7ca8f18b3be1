"""The rows that the table, the spreadsheet, the page and the metrics share."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from ...module_utils._advice.programs import subjects
from ...module_utils._formats import gfx
from ...module_utils._model.facts import Facts
from ...module_utils._model.findings import Finding
from ...module_utils._model.gpus import Gpu
from ...module_utils._model.health.last_test import LastTest
from .._outcome import HostVerdict
from . import history, problems, skips
from .fleet import Host, Report, Status, active_version, is_time


class Row(NamedTuple):
    """One GPU, one that is gone, or a host that has none to show."""

    host: str
    status: Status
    verdict: HostVerdict  # the host's
    seen: str | None = None  # None: in this run
    pci: str = ""
    card: str = ""
    gfx: str = ""
    memory_bytes: int | None = None
    rocm: str = ""
    route: str = ""
    route_applied: bool | None = None
    override: str = ""  # the value that is in force for it
    smoke: str = ""
    gflops: str = ""
    smoke_seen: str | None = None  # None: with the rest of the row
    reboot_required: bool = False
    note: str = ""
    problems: Sequence[Finding] = ()
    basis: str = ""  # of the verdict
    chip: str = ""

    @property
    def top(self) -> Finding | None:
        return next((each for each in self.problems if each.severity != "info"), None)

    @property
    def finding(self) -> str:
        """Empty where the run itself failed, which only its message can tell."""
        return self.top.id if self.top and self.top.id not in problems.OF_THE_RUN else ""

    @property
    def findings(self) -> list[Finding]:
        return [each for each in self.problems if each.id not in problems.OF_THE_RUN]

    @property
    def message(self) -> str:
        return self.top.message if self.top else self.note

    @property
    def awaits_route(self) -> bool:
        return self.route_applied is False and self.route in ("override", "tensile")


def of_report(report: Report) -> list[Row]:
    """This run's, then those of the hosts and GPUs that only an earlier run saw."""
    known = history.latest([*report.hosts, *report.earlier])
    shown = [*report.hosts, *(each for each in report.earlier if each.rocm or each is known[each.name].entry)]
    return [row for host in shown for row in of_host(host, known[host.name].with_smoke)]


def of_host(host: Host, tested: Host | None = None) -> Iterator[Row]:
    """`tested` is the entry whose smoke test is shown, where that is not this one's."""
    facts, tested = host.rocm, tested or host
    base = Row(host.name, host.status, host.verdict, host.seen, problems=problems.of(host), basis=host.basis or "")
    base = base._replace(reboot_required=host.reboot_required)
    if facts is None:
        yield base
        return
    base = base._replace(rocm=active_version(facts))
    smoke_seen = None if tested is host else tested.seen
    if not (facts.gpus or facts.missing_gpus):
        row = base._replace(note="no compute GPU" if facts.verdict == "no_gpu" else "")
        yield row._replace(smoke=tested.smoke.result, smoke_seen=smoke_seen) if tested.smoke else row
    base, skipped = base._replace(problems=_placed(facts, base.problems)), skips.of(host)
    for gpu in facts.gpus:
        row = _gpu_row(base, facts, gpu)
        stage = tested.smoke.of_gpu(gpu.pci) if tested.smoke and gpu.compute else None
        if stage:
            row = row._replace(smoke=stage.result, gflops=speed(stage.gflops), smoke_seen=smoke_seen)
        elif gpu.compute and gpu.last_test and is_time(gpu.last_test.time):
            row = _with_last_test(row, gpu.last_test)
        yield row._replace(note=f"Smoke test skipped. {skipped[gpu.pci]}") if gpu.pci in skipped else row
    for name, (pci, target) in _gone(facts).items():
        own = subjects.of_gpu(base.problems, name, with_workloads=True)
        yield base._replace(pci=pci, card="gone", gfx=target, route="missing", problems=own)


def _gone(facts: Facts) -> dict[str, tuple[str, str]]:
    """The address and the target of each card that is gone, by the name that findings give it.

    Where another card has its address now, it has only its target.
    """
    taken = [gpu.pci for gpu in facts.gpus]
    cards = [("" if pci in taken else pci, target) for pci, target in facts.missing_gpus.items()]
    return {pci or target: (pci, target) for pci, target in cards}


def _placed(facts: Facts, found: Sequence[Finding]) -> list[Finding]:
    """A finding about a GPU that has no row counts as the host's, so that every row shows it."""
    with_a_row = [*(gpu.pci for gpu in facts.gpus), *_gone(facts)]
    return [
        replace(each, subject_kind="software")
        if each.subject_kind == "gpu" and each.subject not in with_a_row
        else each
        for each in found
    ]


def _with_last_test(row: Row, test: LastTest) -> Row:
    """The host's own record, for a test that the report's history lacks."""
    gflops = speed(test.gflops) if test.result == "correct" else ""
    return row._replace(smoke=test.result, gflops=gflops, smoke_seen=test.time)


def _gpu_row(base: Row, facts: Facts, gpu: Gpu) -> Row:
    passes_as = gpu.runs_as if gpu.runs_as != gpu.gfx else None
    row = base._replace(
        pci=gpu.pci,
        card=gpu.name,
        chip=gpu.chip or "",
        gfx=gpu.gfx or "unknown",
        memory_bytes=gpu.vram_bytes,
        override=gfx.override_value(passes_as) if passes_as in gfx.TARGETS else "",
        problems=subjects.of_gpu(base.problems, gpu.pci, with_workloads=True),
    )
    if gpu.compute:
        return row._replace(route=gpu.route or "unknown", route_applied=gpu.route_applied)
    # The host's own problems stand beside the GPUs that they hold back.
    own = [each for each in row.problems if each.subject == gpu.pci or not facts.compute_gpus]
    return row._replace(route="unused", note=gpu.note or "", problems=own)


def speed(gflops: float | None) -> str:
    if not gflops:
        return ""
    return f"{gflops:.0f}" if gflops >= 10 else f"{gflops:.2g}"
