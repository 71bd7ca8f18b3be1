"""Which ROCm packages each one needs, from the package database."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Iterator, NamedTuple

from ..._model.installs import Package
from ..fs.host import Host
from . import packages


class _Relations(NamedTuple):
    name: str
    needs: list[str]
    provides: list[str]


def with_needs(host: Host, found: list[Package]) -> list[Package]:
    """`needs` then holds those of these packages that each one needs, directly or through any other."""
    readers = {"dpkg": _dpkg, "pacman": _pacman, "rpm": _rpm}
    rows = [row for kind, path in packages.databases(host) for row in readers[kind](host, path)]
    providers: dict[str, set[str]] = {}
    for row in rows:
        for name in (row.name, *row.provides):
            providers.setdefault(name, set()).add(row.name)
    direct = {row.name: {each for name in row.needs for each in providers.get(name, ())} for row in rows}
    names = {package.name for package in found}
    return [replace(package, needs=sorted(_reached(package.name, direct) & names)) for package in found]


def _reached(name: str, direct: dict[str, set[str]]) -> set[str]:
    reached: set[str] = set()
    pending = {name}
    while pending:
        new = direct.get(pending.pop(), set()) - reached
        reached |= new
        pending |= new
    return reached


def _dpkg(host: Host, path: str) -> Iterator[_Relations]:
    def names(*values: str) -> list[str]:
        return re.findall(r"(?:^|[,|])\s*([\w.+-]+)", ",".join(values))

    for paragraph in packages.dpkg_status(host, path).split("\n\n"):
        fields = dict(re.findall(r"^([\w-]+): (.*)", paragraph, re.MULTILINE))
        if "Package" in fields:
            needs = names(fields.get("Depends", ""), fields.get("Pre-Depends", ""))
            yield _Relations(fields["Package"], needs, names(fields.get("Provides", "")))


def _pacman(host: Host, path: str) -> Iterator[_Relations]:
    for description in host.glob(f"{path}/*/desc"):
        sections = [each.split() for each in (host.read(description) or "").split("\n\n") if each.strip()]
        fields = {key: [re.split("[<>=]", value)[0] for value in values] for key, *values in sections}
        for name in fields.get("%NAME%", []):
            yield _Relations(name, fields.get("%DEPENDS%", []), fields.get("%PROVIDES%", []))


def _rpm(host: Host, path: str) -> Iterator[_Relations]:
    for name, needs, provides in packages.rpm_rows(host, path, "%{NAME}", "[%{REQUIRENAME} ]", "[%{PROVIDENAME} ]"):
        yield _Relations(name, needs.split(), provides.split())
