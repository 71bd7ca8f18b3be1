"""Adds a signed package repository, and takes it out again if it is of no use."""

from __future__ import annotations

import os
import re
from contextlib import ExitStack, contextmanager, suppress
from typing import Callable, Iterator
from urllib.parse import unquote

from ..._advice.sdk import repository_files
from ..._advice.sdk.repository_files import Files, Repository
from ..._formats.binary import openpgp
from ..._formats.errors import Absent, Deferred, FormatError, Refused
from ..._model import state as record
from ..._model.managed import MARK
from ..._probe.machine import apt
from .. import scratch
from ..changes import Changes, Result
from . import other_sources
from .other_sources import Obstacle

Fetch = Callable[[str, "str | None"], bytes]  # from a URL and its login; raises Absent for what is not there
_APT_LISTS = "/var/lib/apt/lists"


def add(changes: Changes, typed: Repository, refresh: bool, fetch: Fetch) -> Result:
    repository = repository_files.checked(typed)
    obstacle = _obstacle(changes, repository)
    if obstacle:
        if not obstacle.has_packages:
            changes.warnings.append(f"The repository {repository.name} cannot be kept in order. {obstacle.why}")
        return changes.result(msg=obstacle.why)
    # AMD extends its key's life under one fingerprint, so the file is fetched anew before each install.
    known = None if refresh else changes.read(repository_files.render(repository).key)
    key = _checked_key(repository, known.encode() if known else _fetch_key(repository, fetch))
    with _added(changes, repository, key, refresh):
        return changes.result()


@contextmanager
def on_trial(changes: Changes, typed: Repository, fetch: Fetch) -> Iterator[bool]:
    """It stays only if the block succeeds. Yields whether it was in place already."""
    repository = repository_files.checked(typed)
    obstacle = _obstacle(changes, repository)
    if obstacle and not obstacle.has_packages:
        raise Refused(f"{repository.url} cannot be added. {obstacle.why}")
    if obstacle:
        yield True
        return
    key = _checked_key(repository, _fetch_key(repository, fetch))
    if is_published(typed, fetch) is False:
        raise Absent(f"there is no repository at {repository.url}.")
    files = repository_files.render(repository)
    was_in_place = changes.read(files.source) == files.texts[files.source]
    with _added(changes, repository, key, refresh=True):
        yield was_in_place


@contextmanager
def set_aside(changes: Changes, name: str) -> Iterator[None]:
    """It comes back if the block fails."""
    entry = changes.state.repositories.get(name)
    texts = {path: changes.read(path) for path in _our_files(entry)}
    with _undone_on_failure(changes, name, texts):
        remove(changes, name)
        yield


def is_published(typed: Repository, fetch: Fetch) -> bool | None:
    """None where the server does not say."""
    try:
        repository = repository_files.checked(typed)
        for url in repository_files.index_urls(repository):
            with suppress(Absent):
                fetch(url, repository.login)
                return True
    except Refused:
        return None
    return False


def remove(changes: Changes, name: str) -> Result:
    for path in _our_files(changes.state.repositories.get(name)):
        _remove_lists_named_after_a_token(changes, changes.read(path))
        _put(changes, path, None)
    _record(changes, name, None)
    return changes.result()


def give_way(changes: Changes, name: str) -> Result:
    """Takes our apt source out of use if another file is in its way.

    Its key, pin and login stay, since the other may rely on them. So does its text, under a name that apt ignores:
    that tells the next run which release the host follows. `add` puts it back once the way is free.
    """
    path = repository_files.apt_source(name)
    text = changes.read(path)
    obstacle = other_sources.for_apt(changes, path, text) if text else None
    if obstacle and obstacle.concerns_ours:
        entry, kept = changes.state.repositories.get(name), f"{path}.disabled"
        _record(changes, name, record.Repository("apt", sorted({*_our_files(entry), kept})))
        _put(changes, kept, text)
        _put(changes, path, None)
        changes.warnings.append(f"{path} is taken out of use, so that apt works. {obstacle.why}")
    return changes.result()


def give_way_where_doubled(changes: Changes) -> None:
    for name in apt.doubled(apt.listed(changes.host)):
        give_way(changes, name)


def _obstacle(changes: Changes, repository: Repository) -> Obstacle | None:
    """What keeps a repository from being listed. One that is listed already gives way to it."""
    obstacle = other_sources.obstacle(changes, repository)
    if obstacle and repository.manager == "apt":
        give_way(changes, repository.name)
    return obstacle


@contextmanager
def _added(changes: Changes, repository: Repository, key: str, refresh: bool) -> Iterator[None]:
    wanted, earlier = repository_files.render(repository), changes.state.repositories.get(repository.name)
    paths = sorted({wanted.key, *wanted.texts, *_our_files(earlier)})
    texts = {**dict.fromkeys(paths), wanted.key: key, **wanted.texts}
    before = {path: changes.read(path) for path in paths}
    refreshes = (refresh or before != texts) and not changes.check_mode
    with _undone_on_failure(changes, repository.name, before), ExitStack() as cleanup:
        _record(changes, repository.name, record.Repository(repository.manager, paths))
        for path, text in texts.items():
            _put(
                changes,
                path,
                text,
                f"holds the key {', '.join(repository.fingerprints)}" if path == wanted.key else None,
            )
        if refreshes:
            cleanup.callback(_remove_new_traces, changes, repository, _traces(changes, repository))
            _refresh_or_refuse(changes, repository, wanted)
        yield
        cleanup.pop_all()
    earlier_source = before[wanted.source] or ""
    if f" {repository.url}\n" not in earlier_source:
        _remove_lists_named_after_a_token(changes, earlier_source)
    _record(changes, repository.name, record.Repository(repository.manager, sorted([wanted.key, *wanted.texts])))


@contextmanager
def _undone_on_failure(changes: Changes, name: str, texts: dict[str, str | None]) -> Iterator[None]:
    entry, changed, shown = changes.state.repositories.get(name), changes.changed, len(changes.diff)
    try:
        yield
    except (Refused, Deferred, OSError):
        if entry:
            _record(changes, name, entry)  # a file is recorded before it is written
        for path, text in texts.items():
            _put(changes, path, text)
        _record(changes, name, entry)
        changes.changed, changes.diff[shown:] = changed, []
        raise


def _fetch_key(repository: Repository, fetch: Fetch) -> bytes:
    try:
        return fetch(repository.key_url, repository.login)
    except Refused as error:
        raise type(error)(f"The key at {error} Nothing was changed.") from None


def _traces(changes: Changes, repository: Repository) -> set[str]:
    """What a refresh leaves besides our files: apt's lists, or the keys in rpm's database."""
    if repository.manager == "apt":
        ending = repository.url.rpartition("/")[2]
        return {name for name in changes.host.names(_APT_LISTS) if f"_{ending}_dists_" in name}
    return set(re.findall(r"^gpg-pubkey-\S+", changes.run("rpm", "-qa", "gpg-pubkey"), re.MULTILINE))


def _remove_new_traces(changes: Changes, repository: Repository, earlier: set[str]) -> None:
    for name in _traces(changes, repository) - earlier:
        with suppress(Refused, FileNotFoundError):  # the failure that led here is the one to tell
            if repository.manager == "apt":
                os.unlink(changes.local(f"{_APT_LISTS}/{name}"))
            else:
                changes.run("rpm", "--erase", name)


def _remove_lists_named_after_a_token(changes: Changes, source: str | None) -> None:
    """Earlier releases took such a mirror, and apt keeps a list until its next update of all sources."""
    prefixes = tuple(repository_files.apt_list_prefixes(source or ""))
    for name in changes.host.names(_APT_LISTS) if prefixes and not changes.check_mode else []:
        if unquote(unquote(name)).startswith(prefixes):
            os.unlink(changes.local(f"{_APT_LISTS}/{name}"))


def _refresh_or_refuse(changes: Changes, repository: Repository, files: Files) -> None:
    try:
        _refresh(changes, repository, files)
    except (Refused, OSError) as error:
        raise Refused(
            f"{repository.url} could not be refreshed, so its files are as they were before. {error}"
        ) from None


def _our_files(entry: record.Repository | None) -> list[str]:
    return [path for path in entry.files if MARK in path] if entry else []


def _record(changes: Changes, name: str, entry: record.Repository | None) -> None:
    with changes.recording() as state:
        record.put(state.repositories, name, entry)


def _put(changes: Changes, path: str, text: str | None, summary: str | None = None) -> None:
    """A file with a login is for root alone, and no diff shows one."""
    before, after = (repository_files.without_secrets(each or "") for each in (changes.read(path), text))
    mode = 0o600 if repository_files.holds_login(text or "") else 0o644
    changes.file(path, text, summary if summary and text else (before, after), mode)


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
