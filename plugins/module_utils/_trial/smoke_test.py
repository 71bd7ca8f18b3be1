"""Runs each stage of the smoke test on each GPU, in a process of its own."""

from __future__ import annotations

from typing import NamedTuple, Sequence

from .. import _inspection
from .._advice import smoke
from .._advice.gpus import isa, runtime
from .._advice.gpus.routes import parse_gpu_names
from .._change.changes import Changes, Result
from .._change.session import Session
from .._change.tensile import tensile_proof
from .._formats import gfx
from .._formats.errors import Refused
from .._model.facts import Facts
from .._model.gpus import Gpu
from .._model.policy import Policy
from .._probe.asked import Asked
from .._probe.fs.host import Host
from .._probe.places import accounts
from .._probe.places.environment import REDIRECT
from . import smoke_build

_NEEDS_USER = (
    "PyTorch is never run as root, nor as an account to which others could pass their code by it. "
    "Set rocm_smoke_test_user to its owner, or to a member of the group that shares it."
)


class WantedTest(NamedTuple):
    source: str
    pytorch_source: str
    policy: Policy
    gpus: Sequence[str] = ()
    targets: Sequence[str] = ()
    user: str | None = None
    timeout: int = 120
    require: smoke.Level = "correct"
    pytorch: Sequence[str] = ()
    owned_pytorch: Sequence[str] = ()


def run(changes: Changes, request: WantedTest) -> Result:
    host, name = changes.host, request.user or accounts.connecting_user()
    user = accounts.find_user(host, name)
    if user is None:
        raise Refused(f"There is no account {name!r} to run the smoke test as.")
    facts = _inspection.inspect(host, Asked(users=[name], policy=request.policy, discover=False))
    gpus = _chosen(facts, request.gpus)
    session = Session(host, user)
    view = runtime.view(facts.gpus, session.environment, facts.active.runtime_version if facts.active else None)
    in_force = [
        view.runs_as[gpu.pci] for gpu in (*facts.compute_gpus, *gpus) if gpu.pci in view.visible or gpu.route != "none"
    ]
    targets = sorted(filter(None, set(in_force)), key=gfx.sort_key) or gfx.parse_list(request.targets)

    program, stopped = None, smoke.cannot_build(facts, targets, changes.check_mode, as_root=user.uid == 0)
    if facts.active and not stopped:
        program, stopped = smoke_build.build(changes, session, facts.active, request.source, targets)
    stopped = stopped or smoke.cannot_run(facts, gpus, changes.check_mode)

    def test(gpu: Gpu) -> dict[smoke.StageName, smoke.Stage]:
        stages: dict[smoke.StageName, smoke.Stage] = {}
        for stage in smoke.STAGES:
            found = stopped or smoke.reason_not_to_run(facts, gpu, stage, view, stages)
            if not found:
                command = [program or "", stage, gpu.pci]
                found = smoke.judge(session.run(command, request.timeout), request.timeout)
                found = smoke.unmask(found, facts, stage, view.runs_as[gpu.pci], stages)
                found = found._replace(command=session.by_hand(command))
            stages[stage] = smoke.explain(found, facts, gpu, stage)
        return stages

    by_gpu = {gpu.pci: test(gpu) for gpu in gpus}
    products = {pci: stages["sgemm"] for pci, stages in by_gpu.items()}
    proof_changed = _loads_the_hosts_kernels(host, facts, session) and _record_proofs(changes, facts, products)
    # An environment brings its own ROCm, so having no SDK does not stop it.
    held_up = (
        smoke.cannot_run(facts, gpus, changes.check_mode) if stopped and stopped.diagnosis == "no_sdk" else stopped
    )
    frameworks = {
        path: held_up or _pytorch(changes, session, facts, path, request, is_named=path in request.pytorch)
        for path in (*request.pytorch, *request.owned_pytorch)
    }
    tested = {**{pci: smoke.summary(stages) for pci, stages in by_gpu.items()}, **frameworks}
    if stopped and not gpus:
        tested["The build"] = stopped
    shortfalls = smoke.shortfalls(tested, request.require)
    every_stage = [*tested.values(), *(stage for stages in by_gpu.values() for stage in stages.values())]
    return changes.result(
        gpus=[{"pci": pci, **tested[pci]._asdict(), "stages": stages} for pci, stages in by_gpu.items()],
        pytorch=[{"path": path, **stage._asdict()} for path, stage in frameworks.items()],
        targets=targets,
        user=name,
        passed=smoke.has_passed(every_stage, request.require),
        fell_short=bool(shortfalls),
        proof_changed=proof_changed,
        result=smoke.worst(tested.values()),
        msg=" ".join(shortfalls) or (stopped.reason if stopped else ""),
    )


def _loads_the_hosts_kernels(host: Host, facts: Facts, session: Session) -> bool:
    """The account's own variables can send rocBLAS to other Tensile files, or the loader to another rocBLAS."""
    install = facts.active
    if not (install and install.rocblas):
        return False
    folders = filter(None, session.environment.get("LD_LIBRARY_PATH", "").split(":"))
    found = host.first(*(f"{folder}/librocblas.so*" for folder in folders))
    is_redirected = session.environment.get(REDIRECT, install.rocblas.found_as) != install.rocblas.found_as
    return not is_redirected and (found is None or host.real(found) == install.rocblas.library)


def _record_proofs(changes: Changes, facts: Facts, products: dict[str, smoke.Stage]) -> bool:
    """Returns whether the record changed."""
    has_changed = False
    for target, is_correct in smoke.verdicts_on_tuned_kernels(facts, products).items():
        found = isa.coverage(facts.active, target) if facts.active and is_correct else None
        has_changed |= tensile_proof.record(changes, target, (found and found.digest) or tensile_proof.DISPROVEN)
    return has_changed


def _chosen(facts: Facts, typed: Sequence[str]) -> list[Gpu]:
    names = parse_gpu_names(list(typed))
    for name in names:
        if not any(name in (gpu.pci, gpu.gfx) for gpu in facts.gpus):
            raise Refused(
                f"gpus: there is no {name} here, only {', '.join(f'{gpu.pci} ({gpu.gfx})' for gpu in facts.gpus) or 'none'}."
            )
    return [gpu for gpu in facts.gpus if gpu.pci in names or gpu.gfx in names] if names else facts.compute_gpus


def _pytorch(
    changes: Changes, session: Session, facts: Facts, path: str, request: WantedTest, is_named: bool
) -> smoke.Stage:
    """One that nobody asked for by name is tested as its owner, and is skipped where that cannot be."""
    from .._probe.programs import python_environments, python_trust

    host = changes.host
    python = f"{path}/bin/python" if host.is_dir(path) or not host.exists(path) else path
    if not host.exists(python):
        return smoke.Stage("failed", f"{python} does not exist.", "not_found")
    way = python_environments.way_to(host, path)
    account = None if is_named else python_trust.owner_to_run_as(host, way)
    account = account or python_trust.account_to_run_as(host, way, session.user, may_share=bool(request.user))
    if account is None:
        return smoke.Stage("failed" if is_named else "skipped", _NEEDS_USER, "needs_user")
    if not is_named and accounts.denied(host, [device.path for device in facts.devices], account):
        reason = f"{account.name} may not use the GPUs; list that account in rocm_runtime_users."
        return smoke.Stage("skipped", reason, "needs_user")
    session = session if account == session.user else Session(host, account)
    return smoke.judge(session.run([python, "-c", request.pytorch_source], request.timeout), request.timeout)
