"""Who can choose the code that a Python environment runs, and so as whom it may be run."""

from __future__ import annotations

import json
import posixpath
from contextlib import suppress
from typing import Iterator
from urllib.parse import unquote, urlsplit

from ..._formats.text import pyvenv
from ..fs import protection, rights
from ..fs.host import Host
from ..fs.paths import Way
from ..fs.rights import Writers
from ..places import accounts
from ..places.accounts import User
from . import python_programs


def intruders(host: Host, way: Way) -> Writers:
    """Who can make the path lead to another folder, and could not write this one anyway.

    An account that opens its environment to others has chosen to run their code. Root has not.
    """
    if not way.exists:
        return way.steerers
    status, sharers = host.stat(way.real), host.sharers(way.real)
    return way.steerers - sharers if status and status.st_uid else way.steerers | sharers


def place_of(host: Host, way: Way) -> str:
    """The name of an environment in the facts. Where an account's link leads to someone else's, it is not that one's."""
    return way.typed if way.exists and way.steerers - host.writers(way.real) else way.real


def owner_to_run_as(host: Host, way: Way) -> User | None:
    """The ordinary account whose environment it is, unless another can put its own in that place."""
    status = host.stat(way.real)
    if status is None or status.st_uid == 0 or intruders(host, way):
        return None
    return accounts.find_by_id(host, status.st_uid)


def account_to_run_as(host: Host, way: Way, tester: User, may_share: bool) -> User | None:
    """An account to which the environment's code brings nobody new, and never root: the tester, or its one writer.

    With `may_share`, the tester also runs what it shares with a group that it is in.
    """
    writers = _main_writers(host, way)
    common = rights.shared_by(writers)
    groups = {writer.gid for writer in writers}.intersection(common.groups if common else (), tester.groups)
    if may_share and groups and tester.uid:
        return tester
    uids = [writer.uid for writer in writers]
    sole = accounts.find_by_id(host, uids[0]) if len(uids) == 1 and uids[0] else None
    for user in (user for user in (tester, sole) if user and user.uid):
        if user == owner_to_run_as(host, way) or not first_alterable(host, way, user):
            return user
    return None


def _main_writers(host: Host, way: Way) -> Writers:
    paths = [way.real, *host.glob(f"{way.real}/bin/python", f"{way.real}/lib*/python*/*-packages")]
    return way.steerers.union(*map(host.writers, paths))


def first_alterable(host: Host, way: Way, user: User) -> str | None:
    """Something that an environment, or a Python, would load for an account, and that another account can alter."""
    trusted = rights.account(user.uid)
    if way.steerers - trusted:
        return way.typed
    return protection.first_alterable(host, loaded_by(host, way, user.home), trusted)


def loaded_by(host: Host, way: Way, home: str) -> list[str]:
    """The files and the trees from which it takes code."""
    environment = python_programs.find(host, way.typed, home)
    if environment is None:
        return [way.typed]
    sites = environment.sites
    if not host.exists(f"{environment.path}/pyvenv.cfg"):  # only a venv can keep the account's own packages out
        sites = [*sites, *python_programs.system_sites(host, environment.interpreter, home)]
    interpreters = [environment.interpreter] if environment.interpreter else []
    homes = python_programs.interpreter_folders(host, environment)
    return [
        environment.path,
        *interpreters,
        *(path for folder in homes for path in _of_the_python(host, folder)),
        *sites,
        *(folder for site in sites for folder in _added_to(host, site)),
    ]


def _of_the_python(host: Host, programs: str) -> list[str]:
    """Python looks for a pyvenv.cfg and a ._pth file beside itself, so a name there that is not taken counts too."""
    prefix = posixpath.dirname(programs.rstrip("/"))
    named = [f"{programs}/pyvenv.cfg", f"{prefix}/pyvenv.cfg", *host.glob(f"{programs}/python*")]
    libraries = [f"{prefix}/lib", f"{prefix}/lib64"]
    if prefix not in python_programs.SYSTEM_PREFIXES:
        return [*named, *libraries]
    return [*named, f"{prefix}/lib/python3.zip", *host.glob(*(f"{folder}/python3.*" for folder in libraries))]


def _added_to(host: Host, site: str) -> Iterator[str]:
    """The folders that .pth files name, and the sources of editable installs, which may load them by a finder."""
    for path in host.glob(f"{site}/*.pth", f"{site}/.*.pth"):
        yield from (posixpath.join(site, folder) for folder in pyvenv.added_folders(host.read(path) or ""))
    for path in host.glob(f"{site}/*.dist-info/direct_url.json"):
        with suppress(ValueError, KeyError, TypeError, RecursionError):
            origin = json.loads(host.read(path) or "")
            if origin["dir_info"]["editable"]:
                yield posixpath.join("/", unquote(urlsplit(str(origin["url"])).path))
