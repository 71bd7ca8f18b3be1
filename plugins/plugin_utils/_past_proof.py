"""A pass with suspect tuned kernels that only the report remembers, since releases up to 1.2.0 kept none on the host."""

from __future__ import annotations

from pathlib import Path

from ..module_utils._advice.gpus import isa
from ..module_utils._formats.errors import FormatError
from ..module_utils._model.facts import Facts
from ._outcome import SmokeTest
from ._report import fleet, history, stored


def digest(report_folder: Path, host: str, facts: Facts, target: str) -> str | None:
    """Of the tuned kernels that are in use now, if the host's last smoke test was correct with the same ones."""
    now = isa.coverage(facts.active, target) if facts.active else None
    if not (now and now.tuned and facts.record.smoke) or target in facts.record.smoke.proven:
        return None
    try:
        report = stored.read((report_folder / "report.json").read_bytes())
    except (OSError, FormatError):
        return None
    entries = [each for each in (*report.hosts, *report.earlier) if each.name == host]
    tested = history.latest(entries)[host].with_smoke if entries else None
    if not (tested and tested.smoke and _was_correct(tested.smoke, facts, target)):
        return None
    if tested.rocm:
        is_same = _rocblas(tested.rocm, target) == _rocblas(facts, target) and _digest_fits(
            tested.rocm, target, now.digest
        )
    else:  # a later run's facts have taken the place of that run's
        is_same = now.changed is not None and now.changed <= fleet.timestamp(tested.seen or report.generated)
    return now.digest if is_same else None


def _was_correct(smoke: SmokeTest, facts: Facts, target: str) -> bool:
    cards = {gpu.pci for gpu in facts.compute_gpus if gpu.gfx == target}
    return bool(cards) and cards <= {gpu["pci"] for gpu in smoke.gpus if _sgemm_result(gpu) == "correct"}


def _sgemm_result(gpu: dict[str, object]) -> object:
    """A GPU is `correct` even where this stage was skipped."""
    stages = gpu.get("stages")
    stage = stages.get("sgemm") if isinstance(stages, dict) else None
    return stage.get("result") if isinstance(stage, dict) else None


def _rocblas(facts: Facts, target: str) -> object:
    """What the facts of any release tell of the kernels in use, and of the cards."""
    install = facts.active
    found = isa.coverage(install, target) if install else None
    if not (install and install.rocblas and found):
        return None
    packages = [(each.name, each.version) for each in facts.packages or [] if "rocblas" in each.name]
    cards = [(gpu.pci, gpu.device_id) for gpu in facts.gpus if gpu.gfx == target]
    return install.version, install.rocblas.library, packages, cards, found.tuned, found.origin, found.source


def _digest_fits(then: Facts, target: str, digest_now: str | None) -> bool:
    found = isa.coverage(then.active, target) if then.active else None
    return found is not None and found.digest in (None, digest_now)
