"""Adds a signed package repository, and takes it out again if it cannot be refreshed."""

from __future__ import annotations

import re
import tempfile
from typing import Any, Callable, NamedTuple, Sequence
from urllib.parse import urlsplit

from .._formats import openpgp
from .._formats.errors import FormatError, Refused
from .._probe.managed import HEADER, MARK
from .changes import Changes


class Repository(NamedTuple):
    name: str
    manager: str
    url: str
    key_url: str
    fingerprints: Sequence[str]
    suite: str | None = None
    pin: str | None = None


def add(changes: Changes, repository: Repository, refresh: bool, fetch: Callable[[str], bytes]) -> dict[str, Any]:
    _validate(repository)
    key_path, texts = _files(repository)
    theirs = _added_by_someone_else(changes, repository)
    if theirs:
        return changes.result(msg=f"{theirs} already has this repository, and was left as it is.")
    before = {path: changes.read(path) for path in (key_path, *texts)}
    # AMD extends its key's life under one fingerprint, so the file is fetched anew before each install.
    key = before[key_path] if before[key_path] and not refresh else None
    texts = {key_path: _checked_key(repository, key.encode() if key else fetch(repository.key_url)), **texts}
    if before == texts and not refresh:
        return changes.result()

    earlier = changes.recorded("repositories").get(repository.name)
    changes.record("repositories", repository.name, {"manager": repository.manager, "files": sorted(texts)})
    try:
        for path, text in texts.items():
            changes.file(path, text, ("", f"key {', '.join(repository.fingerprints)}\n") if path == key_path else None)
        if not changes.check_mode:
            _refresh(changes, repository, key_path, next(path for path in texts if path != key_path))
    except (Refused, OSError) as error:
        for path, old in before.items():
            changes.file(path, old)
        changes.record("repositories", repository.name, earlier)
        raise Refused(
            f"{repository.url} could not be refreshed, so its files are as they were before. {error}"
        ) from None
    return changes.result()


def remove(changes: Changes, name: str) -> dict[str, Any]:
    for path in changes.recorded("repositories").get(name, {}).get("files", []):
        if MARK in path:
            changes.file(path, None)
    changes.record("repositories", name, None)
    return changes.result()


def _validate(repository: Repository) -> None:
    for url in (repository.url, repository.key_url):
        if not re.fullmatch(r"(https?|file)://[\w.:@%/~+\[\]-]+", url, re.ASCII):
            raise Refused(f"{url!r} is not an http, https or file URL.")
        if urlsplit(url).password:
            raise Refused(
                "A repository URL with a password would be readable by every user; use the package manager's own credentials file."
            )
    for word in (repository.name, repository.suite or "none", repository.pin or "none"):
        if not re.fullmatch(r"[\w.-]+", word, re.ASCII):
            raise Refused(f"{word!r} may hold letters, digits, dots and hyphens only.")


def _files(repository: Repository) -> tuple[str, dict[str, str]]:
    """The key's path, and the other files with the repository's own first."""
    name = f"{MARK}-{repository.name}"
    if repository.manager == "apt":
        key = f"/etc/apt/keyrings/{name}.asc"
        source = f"Types: deb\nURIs: {repository.url}\nSuites: {repository.suite}\nComponents: main\nArchitectures: amd64\nSigned-By: {key}\n"
        texts = {f"/etc/apt/sources.list.d/{name}.sources": source}
        if repository.pin:
            texts[f"/etc/apt/preferences.d/{name}.pref"] = (
                f"Package: *\nPin: release o={repository.pin}\nPin-Priority: 600\n"
            )
    else:
        key = f"/etc/pki/rpm-gpg/{name}.asc"
        folder = "/etc/yum.repos.d" if repository.manager == "dnf" else "/etc/zypp/repos.d"
        options = "skip_if_unavailable=0" if repository.manager == "dnf" else "autorefresh=0\ntype=rpm-md"
        priority = "priority=50\n" if repository.pin else ""
        texts = {
            f"{folder}/{name}.repo": f"[{name}]\nname={name}\nbaseurl={repository.url}\nenabled=1\ngpgcheck=1\ngpgkey=file://{key}\n{priority}{options}\n"
        }
    return key, {path: f"{HEADER}\n{text}" for path, text in texts.items()}


def _added_by_someone_else(changes: Changes, repository: Repository) -> str | None:
    """apt stops working when one repository is listed twice with different keys."""
    patterns = (
        "/etc/apt/sources.list",
        "/etc/apt/sources.list.d/*.list",
        "/etc/apt/sources.list.d/*.sources",
        "/etc/yum.repos.d/*.repo",
        "/etc/zypp/repos.d/*.repo",
    )
    mention = re.compile(rf"^[^#\n]*{re.escape(repository.url.rstrip('/'))}/?(\s|$)", re.MULTILINE)
    return next(
        (
            path
            for path in changes.host.glob(*patterns)
            if MARK not in path and mention.search(changes.host.read(path) or "")
        ),
        None,
    )


def _checked_key(repository: Repository, data: bytes) -> str:
    """Only the packets that were checked are written, so nothing else in the download reaches the package manager."""
    pinned = {re.sub(r"\s|^0X", "", each.upper()) for each in repository.fingerprints}
    try:
        packets = openpgp.dearmour(data)
        found = openpgp.primary_fingerprints(packets)
    except FormatError as error:
        raise Refused(f"The key at {repository.key_url} was refused: {error}. Nothing was changed.") from None
    if not set(found) <= pinned:
        raise Refused(
            f"The key at {repository.key_url} has fingerprint {', '.join(found)}, not {' or '.join(sorted(pinned))}. "
            "Nothing was changed."
        )
    return openpgp.armour(packets)


def _refresh(changes: Changes, repository: Repository, key_path: str, source_path: str) -> None:
    """This repository alone, so that someone else's broken one is not blamed on it."""
    name = f"{MARK}-{repository.name}"
    if repository.manager == "apt":
        with tempfile.TemporaryDirectory() as empty:
            options = (
                f"Dir::Etc::SourceParts={empty}",
                "Dir::Etc::SourceList=/dev/null",
                "APT::Get::List-Cleanup=0",
                "APT::Update::Error-Mode=any",
                "Acquire::Retries=1",
            )
            with open(f"{empty}/{name}.sources", "w", encoding="utf-8") as stream:
                stream.write(changes.read(source_path) or "")
            output = changes.run("apt-get", "update", *(f"-o{option}" for option in options))
        if "Failed to fetch" in output:  # apt before 2.2 only warns
            raise Refused(output.strip()[-1500:])
        return
    changes.run("rpm", "--import", key_path)
    if repository.manager == "dnf":
        changes.run("dnf", "makecache", "--assumeyes", "--refresh", "--disablerepo=*", f"--enablerepo={name}")
    else:
        changes.run("zypper", "--non-interactive", "refresh", "--force", name)
