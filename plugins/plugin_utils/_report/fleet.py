"""The fleet's report as data, and the views of it that the table, the spreadsheet and the page share."""

from __future__ import annotations

import datetime
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from ...module_utils._advice.assessment import SEVERITIES
from ...module_utils._formats import gfx, urls

SCHEMA = 1
Host = dict[str, Any]


class Row(NamedTuple):
    """One GPU, or a host that has none to show."""

    host: str
    status: str
    pci: str = ""
    card: str = ""
    gfx: str = ""
    rocm: str = ""
    route: str = ""
    route_applied: str = ""
    smoke: str = ""
    gflops: str = ""
    verdict: str = ""
    reboot_required: str = ""
    finding: str = ""
    message: str = ""
    fix: str = ""


def host_entry(name: str, facts: Any, smoke: Any, failure: Any) -> Host:
    """What a cache remembers of an unreachable host is not reported as its state."""
    status = "unreachable" if failure and failure.get("unreachable") else "failed" if failure or not facts else "ok"
    ran = isinstance(smoke, dict) and "gpus" in smoke
    return {
        "name": name,
        "status": status,
        "error": urls.hide(str(failure.get("msg"))) if failure else None if facts else "No facts were gathered.",
        "rocm": None if status == "unreachable" else facts,
        "smoke": {key: smoke.get(key) for key in ("result", "passed", "user", "gpus", "pytorch")} if ran else None,
    }


def report(hosts: list[Host]) -> dict[str, Any]:
    now = datetime.datetime.now(datetime.UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    return {"schema": SCHEMA, "generated": now, "summary": summary(hosts), "hosts": hosts}


def active_version(facts: dict[str, Any]) -> str:
    usable = (each for each in facts["installs"] if each["active"] and (each["hip_library"] or each["rocblas"]))
    return next((each["version"] or "?" for each in usable), "")


def rows(host: Host) -> Iterator[Row]:
    facts, base = host["rocm"], Row(host["name"], host["status"], message=host["error"] or "")
    if not facts:
        yield base._replace(verdict=host["status"])
        return
    base = base._replace(
        rocm=active_version(facts), reboot_required="yes" if facts["driver"]["reboot_required"] else ""
    )
    addresses = {gpu["pci"] for gpu in facts["gpus"]}
    tests = {each["pci"]: each for each in host["smoke"]["gpus"]} if host["smoke"] else {}
    for gpu in facts["gpus"]:
        test = tests.get(gpu["pci"], {})
        row = base._replace(pci=gpu["pci"], card=gpu["name"], gfx=gpu["gfx"] or "unknown")
        if not gpu["compute"]:
            yield row._replace(route="unused", message=base.message or gpu["note"])
            continue
        row = row._replace(
            route=gpu["route"] or "unknown",
            route_applied="yes" if gpu["route_applied"] else "no",
            verdict=gpu["verdict"],
            smoke=test.get("result", ""),
            gflops=f"{test['gflops']:.0f}" if test.get("gflops") else "",
        )
        yield _with_top_finding(
            row,
            [each for each in facts["findings"] if each["subject"] == gpu["pci"] or each["subject"] not in addresses],
        )
    if not facts["gpus"]:
        yield _with_top_finding(
            base._replace(verdict=facts["verdict"], smoke=(host["smoke"] or {}).get("result") or ""), facts["findings"]
        )


def _with_top_finding(row: Row, findings: list[dict[str, str]]) -> Row:
    top = next((each for each in findings if each["severity"] != "info"), None)
    return row._replace(finding=top["id"], message=row.message or top["message"], fix=top["fix"]) if top else row


def state(host: Host) -> str:
    return str(host["rocm"]["verdict"] if host["status"] == "ok" else host["status"])


def summary(hosts: list[Host]) -> dict[str, int]:
    counts = Counter(map(state, hosts))
    return {
        name: counts[name]
        for name in ("ready", "degraded", "blocked", "no_gpu", "failed", "unreachable")
        if counts[name]
    }


def findings_by_cause(hosts: list[Host]) -> list[dict[str, Any]]:
    causes: dict[tuple[int, str], dict[str, list[tuple[str, str]]]] = {}
    for host in hosts:
        for finding in host["rocm"]["findings"] if host["rocm"] else []:
            fixes = causes.setdefault((SEVERITIES.index(finding["severity"]), finding["id"]), {})
            fixes.setdefault(finding["fix"], []).append((host["name"], finding["message"]))
    return [
        {
            "id": name,
            "severity": SEVERITIES[rank],
            "fixes": fixes,
            "hosts": len({host for seen in fixes.values() for host, _text in seen}),
        }
        for (rank, name), fixes in sorted(causes.items())
    ]


def coverage(hosts: list[Host]) -> tuple[list[str], list[dict[str, Any]]]:
    """The fleet's targets, and for each kind of install what it has for them. Hosts that agree share a row."""
    gathered = [host for host in hosts if host["rocm"]]
    targets = sorted(
        {gpu["gfx"] for host in gathered for gpu in host["rocm"]["gpus"] if gpu["gfx"] and gpu["compute"]},
        key=gfx.sort_key,
    )
    kinds: dict[tuple[str, str, tuple[str, ...]], list[str]] = {}
    for host in gathered:
        for install in host["rocm"]["installs"]:
            if install["rocblas"]:
                cells = tuple(_coverage_cell(host, install, target) for target in targets)
                kinds.setdefault((install["path"], install["version"] or "?", cells), []).append(host["name"])
    return targets, [
        {"path": path, "version": version, "cells": cells, "hosts": names}
        for (path, version, cells), names in sorted(kinds.items())
    ]


def _coverage_cell(host: Host, install: dict[str, Any], target: str) -> str:
    targets = install["rocblas"]["tensile"]["targets"]
    found = (targets or {}).get(target)
    if targets is None or (found and found["complete"] is None):
        return "unknown"
    if not found:
        routes = [gpu["route"] for gpu in host["rocm"]["gpus"] if gpu["gfx"] == target and gpu["compute"]]
        return "fallback" if "fallback" in routes and install["sibling_fallback"] else "missing" if routes else "absent"
    if not found["complete"]:
        return "incomplete"
    return (
        "stale"
        if found["stale"]
        else "added"
        if found["origin"] == "managed"
        else "tuned"
        if found["tuned"]
        else "generic"
    )


def drift(hosts: list[Host]) -> dict[str, list[tuple[str, list[str]]]]:
    """For each property, its values with their hosts, the commonest first."""
    values: dict[str, dict[str, list[str]]] = {
        name: {} for name in ("ROCm", "Kernel", "ppfeaturemask", "Render group id")
    }
    for host in hosts:
        facts = host["rocm"]
        if facts and facts["verdict"] != "no_gpu":
            gids = sorted({str(device["gid"]) for device in facts["devices"] if device["present"]})
            found = (
                active_version(facts),
                facts["system"]["kernel"],
                facts["driver"]["ppfeaturemask"]["live"],
                ", ".join(gids),
            )
            for name, value in zip(values, found, strict=True):
                values[name].setdefault(value or "none", []).append(host["name"])
    return {name: sorted(seen.items(), key=lambda item: (-len(item[1]), item[0])) for name, seen in values.items()}
