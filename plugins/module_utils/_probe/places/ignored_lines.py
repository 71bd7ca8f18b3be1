"""The lines about ROCm that pam_env or systemd passes over in a file of variables."""

from __future__ import annotations

import re
from itertools import islice
from typing import Iterable, Iterator

from ..._formats.text import environment as formats
from ..._formats.text.environment import NAME, Entry
from ..._formats.text.shell import Budget
from ..._model.places import IgnoredLine
from ..._model.scope import SYSTEM, Scope
from ..fs import rights
from ..fs.host import Host
from . import environment, path_variables, units
from .accounts import User
from .units import Unit

_MAX_LINES = 16  # of the system, an account or a unit; the next ones are named once these are fixed
_BY_ITS_PREFIX = r"(?:HSA|HIP|ROC|AMD_|MIOPEN|RCCL|TENSILE|GGML_|PYTORCH_)[A-Z0-9_]{0,64}"


def probe(host: Host, users: Iterable[User], read_units: Iterable[Unit]) -> list[IgnoredLine]:
    found = _first(_of_system(host))
    for user in users:
        with host.on_the_word_of(rights.account(user.uid)):
            found += _first(_of_user(host, user))
    for unit in read_units:
        found += _first(_of_unit(host, unit))
    return found


def _first(lines: Iterator[IgnoredLine]) -> list[IgnoredLine]:
    return list(islice(lines, _MAX_LINES))


def _of_system(host: Host) -> Iterator[IgnoredLine]:
    readers = {environment.PAM_ENV_CONF: formats.pam_conf_entries, "/etc/environment": formats.pam_entries}
    for path, read in readers.items():
        yield from _ignored(read(host.read(path) or ""), path, "pam_env", SYSTEM)
    for path in host.glob(environment.ENVIRONMENT_D):
        if host.real(path) != "/etc/environment":  # pam_env sets what systemd would miss there
            yield from _ignored(formats.environment_d_entries(host.read(path) or ""), path, "systemd", SYSTEM)


def _of_user(host: Host, user: User) -> Iterator[IgnoredLine]:
    texts = environment.charged_texts(host, f"{user.home}/{environment.OWN_ENVIRONMENT_D}", Budget())
    for path, text in texts.items():
        yield from _ignored(formats.environment_d_entries(text), path, "systemd", Scope("user", user.name))


def _of_unit(host: Host, unit: Unit) -> Iterator[IgnoredLine]:
    for path, text in units.environment_files(host, unit.lines, Budget()):
        yield from _ignored(formats.systemd_entries(text), path, "systemd", unit.scope)


def _ignored(entries: Iterable[Entry], path: str, reader: str, scope: Scope) -> Iterator[IgnoredLine]:
    """These files hold secrets too, so nothing of a line is kept but the name of a variable that is known."""
    for entry in (each for each in entries if each.fault):
        names = re.findall(NAME, entry.text.partition("=")[0])
        variable = next(filter(_is_rocms, names), None)
        if variable or path_variables.rocm_in(entry.text):
            yield IgnoredLine(path, entry.line, variable, reader, entry.fault, scope)


def _is_rocms(name: str) -> bool:
    row = path_variables.row_of(name)
    is_known = environment.GPU_VARIABLE.fullmatch(name) or re.fullmatch(_BY_ITS_PREFIX, name)
    return bool(is_known or (row and not row.is_shared))
