"""Adds a signed package repository, and takes it out again if it cannot be refreshed."""

from __future__ import annotations

import re
from typing import Callable

from .._advice import repository_files
from .._advice.repository_files import Files, Repository
from .._formats import openpgp
from .._formats.errors import FormatError, Refused
from .._probe import state as record
from .._probe.managed import MARK
from . import scratch
from .changes import Changes, Result

Fetch = Callable[[str, "str | None"], bytes]  # from a URL and its login


def add(changes: Changes, typed: Repository, refresh: bool, fetch: Fetch) -> Result:
    repository = repository_files.checked(typed)
    wanted = repository_files.render(repository)
    theirs = _added_by_someone_else(changes, repository)
    if theirs:
        return changes.result(msg=f"{theirs} already has this repository, and was left as it is.")
    earlier = changes.state.repositories.get(repository.name)
    paths = sorted({wanted.key, *wanted.texts, *_our_files(earlier)})
    before = {path: changes.read(path) for path in paths}
    # AMD extends its key's life under one fingerprint, so the file is fetched anew before each install.
    known = before[wanted.key] if not refresh else None
    key = _checked_key(repository, known.encode() if known else fetch(repository.key_url, repository.login))
    texts = {**dict.fromkeys(paths), wanted.key: key, **wanted.texts}

    _record(changes, repository.name, record.Repository(repository.manager, paths))
    try:
        for path, text in texts.items():
            _put(changes, path, text, f"key {', '.join(repository.fingerprints)}\n" if path == wanted.key else None)
        if (refresh or before != texts) and not changes.check_mode:
            _refresh(changes, repository, wanted)
    except (Refused, OSError) as error:
        for path, old in before.items():
            _put(changes, path, old)
        _record(changes, repository.name, earlier)
        raise Refused(
            f"{repository.url} could not be refreshed, so its files are as they were before. {error}"
        ) from None
    _record(changes, repository.name, record.Repository(repository.manager, sorted([wanted.key, *wanted.texts])))
    return changes.result()


def remove(changes: Changes, name: str) -> Result:
    for path in _our_files(changes.state.repositories.get(name)):
        _put(changes, path, None)
    _record(changes, name, None)
    return changes.result()


def _our_files(entry: record.Repository | None) -> list[str]:
    return [path for path in entry.files if MARK in path] if entry else []


def _record(changes: Changes, name: str, entry: record.Repository | None) -> None:
    with changes.recording() as state:
        record.put(state.repositories, name, entry)


def _put(changes: Changes, path: str, text: str | None, summary: str | None = None) -> None:
    """A file with a login is for root alone, and no diff shows one."""
    before, after = (repository_files.without_secrets(each or "") for each in (changes.read(path), text))
    mode = 0o600 if repository_files.holds_login(text or "") else 0o644
    changes.file(path, text, ("", summary) if summary else (before, after), mode)


def _added_by_someone_else(changes: Changes, repository: Repository) -> str | None:
    """apt stops working when one repository is listed twice with different keys."""
    patterns = (
        "/etc/apt/sources.list",
        "/etc/apt/sources.list.d/*.list",
        "/etc/apt/sources.list.d/*.sources",
        "/etc/yum.repos.d/*.repo",
        "/etc/zypp/repos.d/*.repo",
    )
    scheme, _slashes, place = repository.url.rstrip("/").partition("://")
    mention = re.compile(rf"^[^#\n]*{scheme}://(\S*@)?{re.escape(place)}/?(\s|$)", re.MULTILINE)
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


def _refresh(changes: Changes, repository: Repository, files: Files) -> None:
    """This repository alone, so that someone else's broken one is not blamed on it."""
    name = f"{MARK}-{repository.name}"
    if repository.manager == "apt":
        with scratch.folder(changes) as empty:
            options = (
                f"Dir::Etc::SourceParts={empty}",
                "Dir::Etc::SourceList=/dev/null",
                "APT::Get::List-Cleanup=0",
                "APT::Update::Error-Mode=any",
                "Acquire::Retries=1",
            )
            with open(f"{empty}/{name}.sources", "w", encoding="utf-8") as stream:
                stream.write(files.texts[files.source])
            output = changes.run("apt-get", "update", *(f"-o{option}" for option in options))
        if "Failed to fetch" in output:  # apt before 2.2 only warns
            raise Refused(output.strip()[-1500:])
        return
    changes.run("rpm", "--import", files.key)
    if repository.manager == "dnf":
        changes.run("dnf", "makecache", "--assumeyes", "--refresh", "--disablerepo=*", f"--enablerepo={name}")
    else:
        changes.run("zypper", "--non-interactive", "refresh", "--force", name)
