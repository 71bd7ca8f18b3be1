"""Python environments as places to install into: their kind, owner, Python and packages."""

from __future__ import annotations

import posixpath
import re
from typing import Sequence

from .._formats.errors import FormatError
from .._formats.versions import version_tuple
from . import accounts, frameworks, python
from .accounts import User
from .host import Host
from .linking import Files
from .managed import MARK, decode_record
from .model import Workload
from .python_records import MANY, Interpreter, Kind, PythonEnvironment, Pythons, Receipt, without_site

RECEIPT, RECEIPT_SCHEMA = f"{MARK}.json", 1  # in site-packages, so that it changes in one step with them
STAGE, LOCK = f".{MARK}~", f".{MARK}.lock"
_VERSION = r"python(3\.[0-9]+t?)"


def probe(files: Files, declared: Sequence[str], owners: Sequence[str], workloads: Sequence[Workload]) -> Pythons:
    host, typed = files.host, {name: place_of(files.host, name) for name in declared}
    paths = (each.path for workload in workloads for each in workload.programs if each.framework)
    judged = (python.prefix_of(host, without_site(path)) or path for path in paths)
    environments = [
        describe(host, path, [name for name, place in typed.items() if place == path])
        for path in dict.fromkeys([*typed.values(), *judged])
    ]
    libc = files.of_system("libc.so.6")
    versions = [name.partition("_")[2] for name in (libc.elf.versions if libc else ()) if name.startswith("GLIBC_2")]
    return Pythons(
        environments,
        _of_the_system(host),
        max(versions, key=version_tuple, default=None),
        unknown_accounts=[name for name in owners if not accounts.find_user(host, name)],
    )


def find_uv(host: Host, owner: User) -> str | None:
    folders = (f"{owner.home}/.local/bin", f"{owner.home}/.cargo/bin", "/usr/local/bin", "/usr/bin")
    return host.first(*(f"{folder}/uv" for folder in folders))


def place_of(host: Host, typed: str) -> str:
    """The real folder, also of a path that names the environment's Python or does not exist yet."""
    path = host.absolute(typed)
    existing = nearest_existing(host, path)
    if existing != path:
        return posixpath.join(host.real(existing) or existing, posixpath.relpath(path, existing))
    return python.prefix_of(host, path) or host.real(path) or path


def nearest_existing(host: Host, path: str) -> str:
    while path != "/" and not host.exists(path):
        path = posixpath.dirname(path)
    return path


def describe(host: Host, path: str, declared_as: Sequence[str]) -> PythonEnvironment:
    found = python.find(host, path, None) if host.exists(path) else None
    kind, owner = _kind(host, path, found), _owner(host, path)
    sites = (found.walked or found.sites) if found else []
    packages = {
        name: version for site in reversed(sites) for name, version in frameworks.versions_in(host, site).items()
    }
    return PythonEnvironment(
        path=path,
        kind=kind,
        owner=owner.name if owner else None,
        interpreter=_interpreter_of(host, found) if found else None,
        packages={
            name: each
            for name, each in packages.items()
            if declared_as or name == "pip" or frameworks.is_of_a_build(name)
        },
        declared_as=declared_as,
        alterable_by=_movers(host, path) if declared_as else (),
        receipt=_receipt(host, sites[0]) if sites and declared_as else None,
        is_half_made=bool(declared_as) and host.exists(f"{path}/{STAGE}"),
        has_uv=bool(kind == "uv" and owner and find_uv(host, owner)),
    )


def read_receipt(host: Host, site: str) -> Receipt:
    stored = decode_record(host.read_bytes(f"{site}/{RECEIPT}"), RECEIPT_SCHEMA)
    created, packages, installed = (stored.get(name) for name in Receipt._fields)
    if not (isinstance(created, bool) and isinstance(packages, list) and isinstance(installed, dict)):
        raise FormatError("it is not as the rocm_python role writes it")
    return Receipt(created, list(map(str, packages)), {name: str(version) for name, version in installed.items()})


def _receipt(host: Host, site: str) -> Receipt | None:
    with host.guard(f"{site}/{RECEIPT}"):
        return read_receipt(host, site)
    return None


def _kind(host: Host, path: str, found: python.Environment | None) -> Kind:
    settings = host.read(f"{path}/pyvenv.cfg", private=True) if found else None
    if found and host.exists(f"{path}/conda-meta"):
        return "conda"
    if settings is not None:
        return "uv" if re.search(r"^uv *=", settings, re.MULTILINE) else "venv"
    if found or path in ("/", "/usr", "/usr/local"):
        return "base"
    if not host.exists(path):
        return "other" if host.is_closed(path) or host.link_target(path) else "missing"
    is_empty = host.is_dir(path) and set(host.names(path)) <= {LOCK} and path not in host.problems
    return "missing" if is_empty else "other"


def _owner(host: Host, path: str) -> User | None:
    status = host.stat(nearest_existing(host, path))
    return accounts.find_by_id(host, status.st_uid) if status else None


def _movers(host: Host, path: str) -> list[str]:
    with host.guard(path, private=True):
        uids = {each.uid for each in host.movers(path)}
        users = {uid: accounts.find_by_id(host, uid) for uid in uids if uid}
        return sorted(user.name if user else str(uid) for uid, user in users.items()) + [MANY] * (None in uids)
    return [MANY]


def _interpreter_of(host: Host, found: python.Environment) -> Interpreter | None:
    """None too where the system's Python has moved on to a version that does not look in the environment's folder."""
    real = host.real(found.interpreter or "") if found.interpreter else None
    own, named = re.findall(_VERSION, " ".join(found.walked)), re.findall(_VERSION, posixpath.basename(real or ""))
    if not found.interpreter or not real or not (named or own) or (named and own and named[0] not in own):
        return None
    version, settings = (named or own)[0], host.read(f"{found.path}/pyvenv.cfg", private=True) or ""
    # A venv may hold a copy of its Python, and then only its settings tell where that came from.
    homes = [posixpath.dirname(real), *re.findall(r"^home *= *(/.*?)\s*$", settings, re.MULTILINE)]
    with host.on_the_word_of(host.writers(found.path)):
        return Interpreter(found.interpreter, version, any(_has_ensurepip(host, each, version) for each in homes))


def _of_the_system(host: Host) -> list[Interpreter]:
    default, found = host.real("/usr/bin/python3"), []
    for path in host.glob("/usr/bin/python3.*", "/usr/local/bin/python3.*"):
        named, real = re.fullmatch(_VERSION, posixpath.basename(path)), host.real(path)
        if named and real:
            has_ensurepip = _has_ensurepip(host, posixpath.dirname(real), named[1])
            found.append(Interpreter(path, named[1], has_ensurepip, real == default))
    return sorted(found, key=lambda each: (each.is_default, version_tuple(each.version)), reverse=True)


def _has_ensurepip(host: Host, programs: str, version: str) -> bool:
    """Debian keeps it in a package of its own."""
    prefix = posixpath.dirname(programs)
    return bool(host.first(*(f"{prefix}/{lib}/python{version}/ensurepip/__main__.py" for lib in ("lib", "lib64"))))
