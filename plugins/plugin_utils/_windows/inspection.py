"""Observe a Windows host, then judge it."""

from __future__ import annotations

from dataclasses import replace

from ...module_utils._advice import assessment
from ...module_utils._advice.gpus import isa, routes
from ...module_utils._advice.programs import judge
from ...module_utils._model import state
from ...module_utils._model.facts import SUBSETS, Facts, blank
from ...module_utils._model.gpus import Gpu
from ...module_utils._model.installs import Install
from ...module_utils._model.machine import Windows
from ...module_utils._model.programs import Answer, Program
from ...module_utils._model.scope import SYSTEM
from ...module_utils._probe.asked import Asked
from ...module_utils._probe.fs.host import Problem
from ...module_utils._probe.host_facts import choose_subsets
from . import gpus, rules, software, variables
from .remote import RECORD_KEY, Record, Remote, entry_of


def inspect(remote: Remote, request: Asked) -> Facts:
    problems: dict[str, Problem] = {}
    facts = _survey(remote, request, problems)
    facts = replace(facts, sdk_wanted=request.policy.sdk_wanted, best_effort=request.policy.best_effort)
    facts = replace(facts, installs=_with_lead(facts))
    facts = replace(facts, gpus=routes.without_override(facts, request.policy))
    return assessment.conclude(_with_answers(facts), rules.RULES, problems, request.policy)


def _survey(remote: Remote, request: Asked, problems: dict[str, Problem]) -> Facts:
    subsets = choose_subsets(request.subsets)
    wanted = SUBSETS if subsets == ["all"] else subsets
    system, record = remote.system(variables.NAMES)
    if record_error := record.why_unusable():
        problems[RECORD_KEY] = Problem("a newer release wrote it", False, "Use that release, or a later one.")
        record = record._replace(tensile={})
    cards, other_discrete_gpu = gpus.listed(system)
    known = variables.Variables(system, request.users)
    found = software.Software()
    if "installs" in wanted:
        listed = request.workloads if "workloads" in wanted else []
        found = software.find(remote, known, record, system.profiles, listed, problems)
    facts = blank("/", subsets)
    return replace(
        facts,
        system=replace(
            facts.system, distribution="windows", version=system.version, other_discrete_gpu=other_discrete_gpu
        ),
        gpus=sorted(cards, key=lambda gpu: gpu.pci),
        installs=list(found.installs),
        references=list(found.references),
        environment=[each for each in known.settings if each.name != "PATH" and "environment" in wanted],
        workloads=list(found.workloads) if "workloads" in wanted else [],
        managed=None if record_error else _managed(record, found),
        record_error=record_error,
        leftovers=list(found.leftovers),
        windows=Windows(system.adapters_from, [gpu.pci for gpu in cards]),
    )


def _managed(record: Record, found: software.Software) -> dict[str, object]:
    """In the shape of the record on Linux, which the plans read."""
    folders = {folder: entry_of(stored) for folder, stored in record.tensile.items()}
    folders.update({each: folders.get(each, state.TensileFolder())._replace(pending=True) for each in found.unfinished})
    return state.to_stored(state.State(tensile=folders))


def _with_lead(facts: Facts) -> list[Install]:
    """With no SDK, the routes go by a program's own rocBLAS."""
    bundles = [each for each in facts.installs if each.workload and not facts.active]
    lead = min(bundles, key=facts.is_the_hosts, default=None)  # a listed one, before Ollama in its usual folder
    return [replace(each, leads=each is lead) for each in facts.installs]


def _with_answers(facts: Facts) -> Facts:
    installs = {each.path: each for each in facts.installs}

    def answered(program: Program) -> Program:
        return program._replace(answers=[_answer(installs[program.install or ""], gpu) for gpu in facts.gpus])

    workloads = [replace(each, programs=list(map(answered, each.programs))) for each in facts.workloads]
    return replace(facts, workloads=[replace(each, runs_on=judge.runs_on(facts, each.programs)) for each in workloads])


def _answer(install: Install, gpu: Gpu) -> Answer:
    """Only a lack of Tensile files can be told, since the program's own code is not read."""
    target = gpu.gfx or ""
    if target and isa.lacks_gemm(install, target):
        return Answer(
            SYSTEM, gpu.pci, False, "tensile", f"its rocBLAS has no complete Tensile set for {target}", target
        )
    return Answer(SYSTEM, gpu.pci, None, "unknown", "on Windows, a program's own code is not read", target)
