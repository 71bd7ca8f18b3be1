"""Views across the hosts: findings by cause, drift, and how an upgrade ended."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...module_utils._model.facts import Facts
from ...module_utils._model.findings import SEVERITIES, Severity
from . import problems
from .fleet import Host, active_version


class Cause(NamedTuple):
    id: str
    severity: Severity
    fixes: dict[str, dict[str, list[str]]]  # each with its messages, and their hosts
    hosts: list[str]


def by_cause(hosts: list[Host]) -> list[Cause]:
    """The worst first. Within a severity they keep the order of their first host, where causes precede symptoms."""
    causes: dict[tuple[Severity, str], Cause] = {}
    for host in hosts:
        for each in problems.of(host):
            cause = causes.setdefault((each.severity, each.id), Cause(each.id, each.severity, {}, []))
            cause.fixes.setdefault(each.fix, {}).setdefault(each.message, []).append(host.name)
            if cause.hosts[-1:] != [host.name]:
                cause.hosts.append(host.name)
    return sorted(causes.values(), key=lambda cause: SEVERITIES.index(cause.severity))


def drift(hosts: list[Host]) -> dict[str, list[tuple[str, list[str]]]]:
    """For each property, its values with their hosts, the commonest first."""
    values: dict[str, dict[str, list[str]]] = {
        name: {} for name in ("ROCm", "Kernel", "ppfeaturemask", "Render group id")
    }
    for host, facts in _gathered(hosts):
        if facts.verdict != "no_gpu" and not facts.windows and not facts.not_known:
            gids = sorted({str(device.gid) for device in facts.devices if device.present})
            mask = facts.driver.ppfeaturemask.live if facts.driver else None
            found = (active_version(facts), facts.system.kernel, mask, ", ".join(gids))
            for name, value in zip(values, found, strict=True):
                values[name].setdefault(value or "none", []).append(host)
    return {name: sorted(seen.items(), key=lambda item: (-len(item[1]), item[0])) for name, seen in values.items()}


def _gathered(hosts: list[Host]) -> Iterator[tuple[str, Facts]]:
    return ((host.name, host.rocm) for host in hosts if host.rocm)


def by_upgrade(hosts: Sequence[Host]) -> dict[str, list[str]]:
    """Each end of an upgrade in words, with its hosts."""
    found: dict[str, list[str]] = {}
    for host in hosts:
        if host.upgrade:
            found.setdefault(f"{host.upgrade.result.replace('_', ' ')}. {host.upgrade.message}", []).append(host.name)
    return found
