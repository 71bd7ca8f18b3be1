"""Writes the variables where logins and services read them, and joins users to the device groups."""

from __future__ import annotations

import grp
import os
import posixpath
import re
from typing import Any, NamedTuple, Sequence

from .._formats.environment import unit_name
from .._formats.errors import Refused
from .._probe import accounts, block
from .._probe.environment import unit_exists
from .._probe.managed import HEADER, MARK
from .._probe.state import Runtime, RuntimeStep
from . import files
from .changes import Changes

PROFILE = f"/etc/profile.d/{MARK}.sh"
LOADER = f"/etc/ld.so.conf.d/{MARK}.conf"
UNITS = "/etc/systemd/system"
# pam_env has no escapes, so only text that means the same in every one of these files is written.
_PLAIN = re.compile(r"[\w ./,;:+=@-]*", re.ASCII)


class Wanted(NamedTuple):
    variables: dict[str, str]
    path: Sequence[str] = ()
    library_paths: Sequence[str] = ()
    users: Sequence[str] = ()
    groups: Sequence[str] = ()
    services: Sequence[str] = ()
    restart: bool = False
    cards: dict[str, str] | None = None
    withheld: str | None = None


def ensure(changes: Changes, wanted: Wanted, present: bool) -> dict[str, Any]:
    units = [unit_name(name) for name in wanted.services]
    _validate(changes, wanted, units)
    record = changes.state.runtime
    joins = {name: _missing_groups(changes, name, wanted.groups) for name in wanted.users}
    shared, shown = _shared_text(changes, wanted.variables, record)
    drop_ins = {unit: _drop_in(wanted) if unit in units else None for unit in [*record.services, *units]}
    texts = {
        PROFILE: _profile(wanted),
        LOADER: _file(wanted.library_paths),
        **{_drop_in_path(unit): text for unit, text in drop_ins.items()},
    }
    written = sorted(path for path, text in texts.items() if text)
    differing = [path for path, text in texts.items() if changes.read(path) != text]
    touched = [unit for unit in drop_ins if _drop_in_path(unit) in differing]
    pending = set(record.pending)
    if LOADER in differing:
        pending.add("ldconfig")
    if touched:
        pending.add("reload")
    members = {name: sorted({*record.groups.get(name, []), *joins.get(name, [])}) for name in {*record.groups, *joins}}

    # Until the files are written, the record has to know both the old lines and the new.
    during = record._replace(
        variables={**wanted.variables, **record.variables},
        created_shared=record.created_shared or (shared is not None and not changes.host.exists(block.PATH)),
        services=sorted(drop_ins),
        groups={name: groups for name, groups in members.items() if groups},
        pending=sorted(pending),
        restarts=sorted({*record.restarts, *touched}),
        files=sorted({*record.files, *written}),
    )
    with changes.recording() as state:
        state.runtime = during
    changes.file(block.PATH, shared, shown)
    for path, text in texts.items():
        changes.file(path, text)
        if text is None and not changes.check_mode:
            files.prune(posixpath.dirname(changes.local(path)), changes.local(UNITS))
    _change_groups(changes, joins if present else members, present)
    restarts = _activate(changes, pending, list(during.restarts), wanted.restart)
    after = during._replace(
        variables=wanted.variables,
        created_shared=during.created_shared and bool(wanted.variables),
        services=sorted(units),
        pending=(),
        restarts=restarts,
        files=written,
        cards=wanted.cards if wanted.variables else None,
        withheld=wanted.withheld,
    )
    with changes.recording() as state:
        state.runtime = after if present else Runtime()
    if restarts and set(restarts) & set(touched):
        changes.warnings.append(
            f"{', '.join(restarts)} will have the new settings after a restart (rocm_runtime_restart_services: true)."
        )
    return changes.result(variables=wanted.variables, restart_required=restarts)


def _validate(changes: Changes, wanted: Wanted, units: list[str]) -> None:
    for name, value in wanted.variables.items():
        if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) or not _PLAIN.fullmatch(value):
            raise Refused(
                f"{name}={value!r} cannot be written: values may hold letters, digits, spaces and ./,;:+=@_- only."
            )
    for folder in (*wanted.path, *wanted.library_paths):
        if not folder.startswith("/") or not _PLAIN.fullmatch(folder) or re.search("[ :,=]", folder):
            raise Refused(f"{folder!r} cannot go on a search path.")
    for unit in units:
        if not unit_exists(changes.host, unit):
            raise Refused(f"There is no systemd unit {unit!r}. Nothing was changed.")


def _missing_groups(changes: Changes, name: str, groups: Sequence[str]) -> list[str]:
    user = accounts.find_user(changes.host, name)
    if user is None:
        raise Refused(f"There is no account {name!r}. Nothing was changed.")
    known = {group: _gid(group) for group in groups}
    return [group for group, gid in known.items() if gid and gid not in user.groups and user.uid]


def _gid(group: str) -> int | None:
    try:
        return grp.getgrnam(group).gr_gid
    except KeyError:
        return None


def _change_groups(changes: Changes, members: dict[str, list[str]], join: bool) -> None:
    for name, groups in sorted(members.items()):
        for group in groups:
            if join or (_gid(group) and name in grp.getgrnam(group).gr_mem):
                line = f"{name}\n"
                if changes.note(f"group {group}", *(("", line) if join else (line, ""))):
                    changes.run("gpasswd", "--add" if join else "--delete", name, group)


def _activate(changes: Changes, pending: set[RuntimeStep], restarts: list[str], restart: bool) -> list[str]:
    """Returns the services that still run with their old environment."""
    booted = changes.host.exists("/run/systemd/system")
    commands = [["ldconfig"]] if "ldconfig" in pending else []
    commands += [["systemctl", "daemon-reload"]] if booted and "reload" in pending else []
    commands += [["systemctl", "try-restart", "--", unit] for unit in restarts if booted and restart]
    for command in commands:
        if changes.note("commands", "", " ".join(command) + "\n"):
            changes.run(*command)
    return restarts if booted and not restart else []


def _shared_text(changes: Changes, variables: dict[str, str], record: Runtime) -> tuple[str | None, tuple[str, str]]:
    """The file's new text, and a diff of our lines alone, since the others can hold secrets."""
    current = changes.read(block.PATH)
    lines, new = block.classify(current or "", record.variables), block.render(variables)
    text, old = block.replace(lines, new), "".join(line.text for line in lines if line.ours)
    return None if not text and (current is None or record.created_shared) else text, (old, new)


def _file(lines: Sequence[str]) -> str | None:
    return "\n".join([HEADER, *lines, ""]) if lines else None


def _profile(wanted: Wanted) -> str | None:
    """For login shells that do not come through PAM, as in containers."""
    lines = [f'export {name}="{value}"' for name, value in sorted(wanted.variables.items())]
    return _file(
        [
            *lines,
            *(f'case ":$PATH:" in *:{folder}:*) ;; *) export PATH="$PATH:{folder}" ;; esac' for folder in wanted.path),
        ]
    )


def _drop_in(wanted: Wanted) -> str | None:
    lines = [f'Environment="{name}={value}"' for name, value in sorted(wanted.variables.items())]
    lines += [f"SupplementaryGroups={group}" for group in wanted.groups if _gid(group)]
    return _file(["[Service]", *lines] if lines else [])


def _drop_in_path(unit: str) -> str:
    return os.path.join(UNITS, f"{unit}.d", f"{MARK}.conf")
