"""Runs each stage of the smoke test on each GPU, then the frameworks and the lab's programs, and records how they went."""

from __future__ import annotations

import copy
import posixpath
from dataclasses import replace
from typing import Mapping, NamedTuple, Sequence

from .. import _inspection
from .._advice import smoke, smoke_cards, smoke_trials
from .._advice.gpus import isa, runtime
from .._advice.gpus.cards import parse_gpu_names
from .._change import log_summary
from .._change.changes import Changes, Result
from .._change.session import Session
from .._change.tensile import tensile_proof
from .._formats import gfx
from .._formats.errors import Refused
from .._formats.text import lab_programs
from .._formats.text.lab_programs import LabProgram
from .._model.facts import Facts
from .._model.gpus import Gpu
from .._model.health.incidents import Moment
from .._model.installs import Install
from .._model.places import REDIRECT, Group
from .._model.policy import Policy
from .._model.programs import Trial
from .._model.state import Asker
from .._probe import trials
from .._probe.asked import Asked
from .._probe.fs.host import Host
from .._probe.health import clock
from .._probe.places import accounts
from .._probe.places.accounts import User
from .._probe.places.caller import Caller
from . import smoke_build, smoke_groups, smoke_history, smoke_record
from .smoke_watch import Watch, with_incidents

_FRAMEWORKS = ("torch", "jax", "tensorflow")


class WantedTest(NamedTuple):
    source: str
    policy: Policy
    gpus: Sequence[str] = ()
    targets: Sequence[str] = ()
    user: str | None = None
    timeout: int = 120
    require: smoke.Level = "correct"
    pytorch: Sequence[str] = ()
    owned_pytorch: Sequence[str] = ()
    owned_frameworks: Mapping[str, Sequence[str]] = {}
    programs: object = None  # as they were typed
    asker: Asker = "task"
    accept_speed: bool = False
    groups: Sequence[str] = ()


class _Framework(NamedTuple):
    path: str
    name: str
    is_named: bool

    @property
    def title(self) -> str:
        return self.path if self.name == "torch" else f"{self.name} in {self.path}"


class _ProgramResult(NamedTuple):
    name: str
    user: str
    stage: smoke.Stage
    more: Mapping[str, object]


class _ReleaseResult(NamedTuple):
    install: Install
    stage: smoke.Stage
    more: Mapping[str, object]


def run(changes: Changes, request: WantedTest) -> Result:
    host, name = changes.host, request.user or accounts.connecting_user()
    user = accounts.find_user(host, name)
    if user is None:
        raise Refused(f"There is no account {name!r} to run the smoke test as.")
    wanted_programs, wanted_frameworks = _programs(host, request, name), _frameworks(request)
    asked = Asked(users=[name], groups=request.groups, policy=request.policy, discover=False, with_trials=False)
    facts = _inspection.inspect(host, asked)
    test = _Test(changes, request, facts, user)

    cards = [test.gpu(gpu) for gpu in test.gpus]
    by_gpu = {card.gpu.pci: card.stages for card in cards}
    products = {pci: stages["sgemm"] for pci, stages in by_gpu.items()}
    proof_changed = _loads_the_hosts_kernels(host, facts, test.session) and _record_proofs(changes, facts, products)
    frameworks = {framework: test.framework(framework) for framework in wanted_frameworks}
    tested = {pci: smoke.summary(stages) for pci, stages in by_gpu.items()}
    tested.update((framework.title, stage) for framework, stage in frameworks.items())
    if test.stopped and not test.gpus:
        tested["The build"] = test.stopped
    groups = {group.name: test.group(group) for group in facts.groups}
    tested.update((f"The group {name}", stage) for name, stage in groups.items() if stage.result == "failed")
    stages = [*tested.values(), *(stage for of_gpu in by_gpu.values() for stage in of_gpu.values())]
    programs = [test.program(program, account, stages) for program, account in wanted_programs]
    of_programs = [program.stage for program in programs]
    releases = _test_releases(test, facts, [*stages, *of_programs])
    tested.update((f"The extra release {each.install.path}", each.stage) for each in releases)
    stages += [each.stage for each in releases]

    gave_way = any(stage.diagnosis == "busy" for stage in (*stages, *of_programs))
    keeps_others = request.asker == "task" or gave_way
    recorded = smoke_record.add(changes, test.trials, cards, keeps_others, request.accept_speed)
    log_summary.renew(changes, facts)

    shortfalls = [*smoke.shortfalls(tested, request.require), *_shortfalls(programs)]
    has_passed = smoke_trials.all_have_passed(stages, of_programs, request.require)
    history = smoke_history.Answer()
    if shortfalls:
        signs = smoke_trials.signs(by_gpu.values(), [*tested.values(), *of_programs], request.require)
        history = test.memory.suspects(signs)
    elif has_passed and smoke_trials.is_whole(facts, by_gpu, stages, of_programs):
        skipped_one = any(stage.result in smoke.NOT_RUN for stage in frameworks.values())
        history = test.memory.keep(may_drop_programs=request.asker != "task" and not skipped_one)
    changes.warnings += [f"{each.name}: {each.stage.reason}" for each in programs if each.stage.result == "unknown"]
    of_frameworks = [{"path": each.path, "framework": each.name, **frameworks[each]._asdict()} for each in frameworks]
    return changes.result(
        gpus=[{"pci": pci, **tested[pci]._asdict(), "stages": of_gpu} for pci, of_gpu in by_gpu.items()],
        last_tests=recorded.last_tests,
        pytorch=[entry for entry in of_frameworks if entry["framework"] == "torch"],
        frameworks=of_frameworks,
        programs=[{"name": each.name, "user": each.user, **each.stage._asdict(), **each.more} for each in programs],
        groups=[{"name": name, **stage._asdict()} for name, stage in groups.items()],
        releases=[{"path": each.install.path, **each.stage._asdict(), **each.more} for each in releases],
        trials=recorded.trials,
        targets=test.targets,
        user=name,
        passed=has_passed,
        fell_short=bool(shortfalls),
        proof_changed=proof_changed,
        trials_changed=recorded.is_news or history.is_news,
        last_passed=history.last_passed,
        recent_changes=history.recent_changes,
        suspects=history.suspects,
        result=smoke_trials.overall(smoke.worst(tested.values()), of_programs),
        msg="\n".join([" ".join(shortfalls), *history.suspects]) or (test.stopped.reason if test.stopped else ""),
    )


class _Test:
    """Builds the HIP program, and then runs one part at a time. What few hosts need is imported late."""

    def __init__(self, changes: Changes, request: WantedTest, facts: Facts, user: User) -> None:
        self.session = Session(changes.host, user)
        lent = None if request.user else smoke_groups.to_lend(changes.host, facts, user)
        if lent and lent.gid is not None:
            self.session.lend(lent.name, lent.gid)
            of_others = [each for each in facts.findings if (each.id, each.subject) != (smoke_groups.DENIED, user.name)]
            facts = replace(facts, findings=of_others)
        self._changes, self._request, self._facts = changes, request, facts
        self._sessions = [self.session]
        self.trials: list[Trial] = []
        self.gpus = _chosen(facts, request.gpus)
        self.memory = smoke_history.Memory(changes, facts, user, self.session.environment)
        self._build()

    def _build(self, kind: str = "smoke") -> None:
        changes, request, facts = self._changes, self._request, self._facts
        version = facts.active.runtime_version if facts.active else None
        view = self._view = runtime.view(facts.gpus, self.session.environment, version)
        served = (gpu for gpu in (*facts.compute_gpus, *self.gpus) if gpu.pci in view.visible or gpu.route != "none")
        in_force = set(filter(None, (view.runs_as[gpu.pci] for gpu in served)))
        self.targets = sorted(in_force, key=gfx.sort_key) or gfx.parse_list(request.targets)

        self._program, stopped = (
            None,
            smoke.cannot_build(facts, self.targets, changes.check_mode, self.session.user.uid == 0),
        )
        if facts.active and not stopped:
            self._program, stopped = smoke_build.build(
                changes, self.session, facts.active, request.source, self.targets, kind
            )
        self.stopped = stopped or smoke.cannot_run(facts, self.gpus, changes.check_mode)

    def gpu(self, gpu: Gpu) -> smoke_cards.CardTest:
        facts, request, session = self._facts, self._request, self.session
        trial = trials.of_gpu(self._changes.host, facts, Caller(session.user, session.environment), gpu.pci)
        watch = Watch(facts, gpu)
        stages: dict[smoke.StageName, smoke.Stage] = {}
        for stage in smoke.STAGES:
            not_run = self.stopped or smoke.reason_not_to_run(facts, gpu, stage, self._view, stages)
            if not_run:
                stages[stage] = smoke.explain(not_run, facts, gpu, stage)
                continue
            command = [self._program or "", stage, gpu.pci]
            found = smoke.judge(session.run(command, request.timeout), request.timeout)
            found = smoke.unmask(found, facts, stage, self._view.runs_as[gpu.pci], stages)
            found = smoke.explain(found._replace(command=session.by_hand(command)), facts, gpu, stage)
            stages[stage] = with_incidents(found, facts, watch.began, [gpu.pci])
        if not self.stopped:
            self.trials += filter(None, [smoke_trials.of_stages(trial, stages, request.require)])
        kernels = smoke_cards.kernels_in_words(facts, self._view.runs_as[gpu.pci])
        return smoke_cards.CardTest(gpu, watch.began, stages, kernels, watch.was_shared())

    def release(self, install: Install, earlier: Sequence[smoke.Stage]) -> _ReleaseResult:
        """The same stages with another release's compiler, libraries and override. The cards' records stay the main one's."""
        from .._advice import smoke_releases

        waits = smoke_releases.reason_to_wait(install, earlier)
        if waits:
            return _ReleaseResult(install, waits, {"version": install.version, "targets": [], "gpus": []})
        checked = smoke_build.with_protection(self._changes.host, install)
        facts = replace(self._facts, installs=[checked if each is install else each for each in self._facts.installs])
        setting = smoke_releases.setting(facts, checked, self._request.policy, self.session.environment)
        other = copy.copy(self)
        other._facts, other.session, other.trials = setting.facts, self.session.with_variables(setting.variables), []
        other.gpus = _chosen(setting.facts, self._request.gpus)
        other._build(f"extra-{posixpath.basename(install.path)}")
        by_gpu = {gpu.pci: other.gpu(gpu).stages for gpu in other.gpus}
        gpus = [{"pci": pci, "stages": stages} for pci, stages in by_gpu.items()]
        more = {"version": install.version, "targets": other.targets, "gpus": gpus}
        return _ReleaseResult(install, smoke_releases.summary(by_gpu, other.stopped), more)

    def group(self, group: Group) -> smoke.Stage:
        changes = self._changes
        return smoke_groups.try_one(changes.host, self._facts, group, self._request.timeout, changes.check_mode)

    def framework(self, wanted: _Framework) -> smoke.Stage:
        host, request, stopped = self._changes.host, self._request, self.stopped
        if stopped and stopped.diagnosis == "no_sdk":  # an environment brings its own ROCm
            stopped = smoke.cannot_run(self._facts, self.gpus, self._changes.check_mode)
        if stopped:
            return stopped
        from . import smoke_frameworks

        account = smoke_frameworks.account_for(
            host, self._facts, wanted.path, self.session.user, wanted.is_named, may_share=bool(request.user)
        )
        if isinstance(account, smoke.Stage):
            return account
        session, began = self._session_of(account), clock.now(host)
        tried = smoke_frameworks.try_one(host, session, wanted.path, wanted.name, request.timeout, request.policy)
        self.memory.add_program(tried.judged.listings, account)
        return self._noted(tried.judged.trial, tried.stage, tried.gpus, began)

    def program(self, wanted: LabProgram, account: User, earlier: Sequence[smoke.Stage]) -> _ProgramResult:
        from . import smoke_programs

        changes, request, began = self._changes, self._request, clock.now(self._changes.host)
        waits = smoke_trials.reason_to_wait(self._facts, earlier, changes.check_mode)
        if waits:
            tried = smoke_programs.Tried(waits)
        else:
            session = self._session_of(account) if wanted.user else self.session
            seconds = wanted.timeout or request.timeout
            may_share = bool(wanted.user or request.user)
            tried = smoke_programs.try_one(changes.host, session, wanted, seconds, request.policy, may_share)
        stage = self._noted(tried.trial, tried.stage, tried.gpus, began)
        self.memory.add_program(tried.listings, account)
        more = {"kernels": tried.kernels, "targets": tried.targets, "gpus": tried.gpus, "causes": tried.causes}
        return _ProgramResult(wanted.name, account.name, stage, more)

    def _noted(self, trial: Trial | None, stage: smoke.Stage, used: Sequence[str], began: Moment) -> smoke.Stage:
        """Notes the trial, and returns the stage with what the kernel logged meanwhile."""
        gpus = smoke_trials.gpus_used(self._facts, used)
        stage = with_incidents(stage, self._facts, began, gpus)
        self.trials += filter(None, [trial and smoke_trials.with_outcome(trial, stage, self._request.require, gpus)])
        return stage

    def _session_of(self, user: User) -> Session:
        """An account that is named gets no lent group, since it would run what that group's members can alter."""
        if all(session.user != user for session in self._sessions):
            self._sessions.append(Session(self._changes.host, user))
        return next(session for session in self._sessions if session.user == user)


def _test_releases(test: _Test, facts: Facts, earlier: Sequence[smoke.Stage]) -> list[_ReleaseResult]:
    """Those of rocm_sdk_extra_versions. They come last, so that a bad one holds up nothing else."""
    if not facts.record.extra_versions:
        return []
    from .._advice.sdk import extra_releases

    results: list[_ReleaseResult] = []
    for install in extra_releases.installs(facts):
        results.append(test.release(install, [*earlier, *(each.stage for each in results)]))
    return results


def _programs(host: Host, request: WantedTest, default_account: str) -> list[tuple[LabProgram, User]]:
    found = []
    for program in lab_programs.parse(request.programs or [], "programs"):
        name = program.user or default_account
        account = accounts.find_user(host, name)
        why_not = smoke_trials.why_not_as(name, account.uid if account else None)
        if why_not or not account:
            raise Refused(f"programs: entry {program.number}: {why_not}")
        found.append((program, account))
    return found


def _frameworks(request: WantedTest) -> list[_Framework]:
    wanted = {(path, "torch"): path in request.pytorch for path in (*request.pytorch, *request.owned_pytorch)}
    for path, names in request.owned_frameworks.items():
        if not isinstance(names, list) or any(name not in _FRAMEWORKS for name in names):
            raise Refused(f"owned_frameworks: {path} needs a list, of any of {', '.join(_FRAMEWORKS)}.")
        for name in names:
            wanted.setdefault((path, name), False)
    return [_Framework(path, name, is_named) for (path, name), is_named in wanted.items()]


def _shortfalls(programs: Sequence[_ProgramResult]) -> list[str]:
    failed = (program for program in programs if smoke_trials.has_failed(program.stage))
    return [smoke_trials.shortfall(program.name, program.user, program.stage) for program in failed]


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
                f"gpus: there is no {name} here, only {', '.join(f'{gpu.pci} ({gpu.kind})' for gpu in facts.gpus) or 'none'}."
            )
    return [gpu for gpu in facts.gpus if gpu.pci in names or gpu.gfx in names] if names else facts.compute_gpus
