"""The cards' health alone, as `status` shows it. It reads and imports little, since a scheduler asks often."""

from __future__ import annotations

from dataclasses import replace

from ._advice import verdicts
from ._advice.gpus import cards
from ._advice.rules.health.areas import areas
from ._advice.rules.rule import rules_in
from ._model import state
from ._model.facts import Facts, blank
from ._model.policy import Policy, policy_of
from ._probe import health_facts
from ._probe.fs import state_file
from ._probe.fs.host import Host
from ._probe.machine import card_names, gpus, system


def inspect_health(host: Host) -> Facts:
    """The verdict is `ready` where nothing that is watched is wrong. It says nothing of ROCm or of programs."""
    found, other_discrete_gpu = gpus.probe(host, in_time=True)
    record = state_file.read_or_empty(host)[0]
    policy = policy_of(record.choices)
    facts = replace(
        blank(host.root, ["gpus"]),
        gpus=card_names.add_to(host, found),
        system=system.basics(host, other_discrete_gpu),
        managed=state.to_stored(record),
    )
    facts = replace(facts, gpus=cards.with_roles(facts, policy))
    if any(gpu.driver is None or gpu.kfd_nodes == [] for gpu in facts.compute_gpus):
        return _with_the_drivers_faults(host, policy)
    facts = health_facts.watch(host, replace(facts, missing_gpus=cards.gone_cards(facts, policy)))
    if record.runtime.services:
        from ._probe.health import services

        facts = services.add_to(host, facts, record.runtime.services)
    rules = [rule for area in areas(facts) for rule in rules_in(vars(area))]
    return verdicts.with_verdicts(facts, verdicts.findings_of(facts, rules, host.problems, policy), "ready")


def _with_the_drivers_faults(host: Host, policy: Policy) -> Facts:
    """A card that cannot compute at all is worth the longer look, which tells why."""
    from ._inspection import inspect_to_report
    from ._probe.asked import Asked

    facts = inspect_to_report(host, Asked(users=[], subsets=["driver"], policy=policy))
    return verdicts.with_verdicts(facts, facts.findings, "ready")
