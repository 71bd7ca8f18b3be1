"""Writes the variables where logins and services read them, and joins users to the device groups."""

from __future__ import annotations

import grp
import posixpath
import re
from typing import Mapping, NamedTuple, Optional, Sequence

from ..._formats.errors import Refused
from ..._formats.text import build_variables, environment_block, variable_values
from ..._formats.text.environment import pam_env_conf, pam_environment, unit_name
from ..._model.managed import HEADER, MARK
from ..._model.places import UNITS, drop_in_of
from ..._model.state import Builds, HeldBack, Runtime
from ..._probe.places import accounts
from ..._probe.places.units import names_set_by_others, unit_exists
from .. import files
from ..changes import Changes, Result
from . import compilers, holding

PROFILE = f"/etc/profile.d/{MARK}.sh"
LOADER = f"/etc/ld.so.conf.d/{MARK}.conf"
# pam_env has no escapes, so only text that means the same in every one of these files is written.
_PLAIN = re.compile(r"[\w ./,;:+=@-]*", re.ASCII)
_AIMED = re.compile("HSA_OVERRIDE_GFX_VERSION_[0-9]+|ROCR_VISIBLE_DEVICES")
_SELECTING = re.compile(f"HSA_OVERRIDE_GFX_VERSION|{_AIMED.pattern}")
_THEIR_FLAGS = re.compile(rf'(?<==")(?!{build_variables.OURS}")[^"\n]+?(?= {build_variables.OURS})')
_OUTSIDE_JOBS = '[ -n "${SLURM_JOB_ID-}" ] || '


class Wanted(NamedTuple):
    variables: Mapping[str, str] = {}
    path: Sequence[str] = ()
    library_paths: Sequence[str] = ()
    users: Sequence[str] = ()
    groups: Sequence[str] = ()
    services: Sequence[str] = ()
    restart_services: bool = False
    cards: Optional[Mapping[str, str]] = None
    withheld: Optional[str] = None
    service_variables: Mapping[str, Mapping[str, Optional[str]]] = {}  # in the place of `variables`; None unsets one
    exclusive: bool = False
    builds: Builds = Builds()
    held_back: HeldBack = HeldBack()
    held_for: Optional[Mapping[str, str]] = None  # by account, its program. None leaves the list of them as it is
    extra_variables: Mapping[str, Optional[str]] = {}  # the inventory's own. None unsets one

    @property
    def by_account(self) -> dict[str, str]:
        """The variables that the accounts which are held back do not get, or get with another value."""
        held = self.held_back
        if not held.accounts or not any(map(_SELECTING.fullmatch, self.variables)):
            return {}
        return {
            name: value
            for name, value in self.variables.items()
            if _SELECTING.fullmatch(name) or name in held.variables
        }

    @property
    def for_all(self) -> dict[str, str]:
        return {name: value for name, value in self.variables.items() if name not in self.by_account}

    @property
    def extra_to_set(self) -> dict[str, str]:
        return {name: value for name, value in self.extra_variables.items() if value is not None}

    @property
    def units(self) -> list[str]:
        return [unit_name(name) for name in self.services]

    @property
    def own_variables(self) -> dict[str, Mapping[str, str | None]]:
        return {unit_name(name): own for name, own in self.service_variables.items() if unit_name(name) in self.units}


class _OwnFiles(NamedTuple):
    texts: dict[str, str | None]  # None for a file that must not be there
    known_units: list[str]  # those wanted, and those that an earlier run configured
    changed_units: list[str]
    changes_loader: bool

    @property
    def written(self) -> list[str]:
        return sorted(path for path, text in self.texts.items() if text)


def ensure(changes: Changes, wanted: Wanted, present: bool) -> Result:
    units, before = wanted.units, changes.state.runtime
    validate(changes, wanted)
    joins = {name: _missing_groups(changes, name, wanted.groups) for name in wanted.users}
    shared, shown = _shared_text(changes, wanted, before)
    own = _own_files(changes, wanted, units, before)

    creates_shared = shared is not None and not changes.host.exists(environment_block.PATH)
    during = _record_during(before, wanted, own, joins, creates_shared)
    _record(changes, during)
    # A login gets its variables and its groups once, as it begins.
    rewrites_variables = shown[0] != shown[1] or changes.read(PROFILE) != own.texts[PROFILE]
    moves_accounts = any(joins.values()) or set(wanted.held_back.accounts) != set(before.held_back.accounts)
    login_required = present and (rewrites_variables or moves_accounts)
    holding.provide(changes, wanted.held_back, wanted.by_account, wanted.held_for)
    compilers.ensure_drop_ins(changes, wanted.builds)
    changes.file(environment_block.PATH, shared, shown)
    _write(changes, own)
    holding.withdraw_unused(changes, wanted.held_back, wanted.by_account)
    _join_groups(changes, joins)
    if wanted.exclusive or not present:
        _leave_groups(changes, {name: groups for name, groups in during.groups.items() if name not in wanted.users})
        during = during._replace(
            groups={name: groups for name, groups in during.groups.items() if name in wanted.users}
        )
    restarts = _activate(changes, during, wanted.restart_services)
    _record(changes, _record_after(during, wanted, own, units, restarts) if present else Runtime())

    if set(restarts) & set(own.changed_units) and not wanted.restart_services:
        changes.warnings.append(
            f"{', '.join(restarts)} will have the new settings after a restart (rocm_runtime_restart_services: true)."
        )
    return changes.result(variables=wanted.variables, restart_required=restarts, login_required=login_required)


def _own_files(changes: Changes, wanted: Wanted, units: list[str], before: Runtime) -> _OwnFiles:
    known_units = list(dict.fromkeys([*before.services, *units]))
    texts = {PROFILE: _profile(wanted), LOADER: _file(wanted.library_paths)}
    for unit in known_units:
        texts[drop_in_of(unit)] = _drop_in(changes, wanted, unit) if unit in units else None
    differing = [path for path, text in texts.items() if changes.read(path) != text]
    changed_units = [unit for unit in known_units if drop_in_of(unit) in differing]
    return _OwnFiles(texts, known_units, changed_units, changes_loader=LOADER in differing)


def _record_during(
    before: Runtime, wanted: Wanted, own: _OwnFiles, joins: dict[str, list[str]], creates_shared: bool
) -> Runtime:
    """Until all is written, the record has to know the old and the new, and what is still to be done."""
    pending = set(before.pending)
    if own.changes_loader:
        pending.add("ldconfig")
    if own.changed_units:
        pending.add("reload")
    members = {name: sorted({*before.groups.get(name, []), *joins.get(name, [])}) for name in {*before.groups, *joins}}
    return before._replace(
        variables={**wanted.variables, **before.variables},
        created_shared=before.created_shared or creates_shared,
        services=sorted(own.known_units),
        groups={name: groups for name, groups in members.items() if groups},
        pending=sorted(pending),
        restarts=sorted({*before.restarts, *own.changed_units}),
        files=sorted({*before.files, *own.written}),
        held_back=wanted.held_back if wanted.held_back.accounts else before.held_back,
    )


def _record_after(during: Runtime, wanted: Wanted, own: _OwnFiles, units: list[str], restarts: list[str]) -> Runtime:
    has_a_block = bool(wanted.variables or wanted.extra_to_set or compilers.flags(wanted.builds))
    return during._replace(
        variables=wanted.variables,
        created_shared=during.created_shared and has_a_block,
        services=sorted(units),
        pending=(),
        restarts=restarts,
        files=own.written,
        cards=wanted.cards,
        with_own_variables=sorted(wanted.own_variables),
        withheld=wanted.withheld,
        builds=wanted.builds,
        held_back=wanted.held_back,
    )


def _record(changes: Changes, section: Runtime) -> None:
    with changes.recording() as state:
        state.runtime = section


def _write(changes: Changes, own: _OwnFiles) -> None:
    for path, text in own.texts.items():
        changes.file(path, text)
        if text is None and not changes.check_mode:
            with changes.inside(changes.host.way(posixpath.dirname(path))) as folder:
                files.prune(folder, changes.host.outside(changes.host.way(UNITS)))


def validate(changes: Changes, wanted: Wanted) -> None:
    compilers.validate(wanted.builds)
    holding.validate(wanted.held_back)
    sets = (wanted.variables, wanted.held_back.variables, *wanted.own_variables.values())
    for name, value in (pair for each in sets for pair in each.items()):
        if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) or not _PLAIN.fullmatch(value or ""):
            raise Refused(
                f"{name}={value!r} cannot be written: values may hold letters, digits, spaces and ./,;:+=@_- only."
            )
    for folder in (*wanted.path, *wanted.library_paths):
        if not folder.startswith("/") or not _PLAIN.fullmatch(folder) or re.search("[ :,=]", folder):
            raise Refused(f"{folder!r} cannot go on a search path.")
    for unit in wanted.units:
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


def _join_groups(changes: Changes, joins: Mapping[str, Sequence[str]]) -> None:
    for name, groups in sorted(joins.items()):
        for group in groups:
            if changes.note(f"group {group}", "", f"{name}\n"):
                changes.run("gpasswd", "--add", name, group)


def _leave_groups(changes: Changes, joined: Mapping[str, Sequence[str]]) -> None:
    for name, groups in sorted(joined.items()):
        for group in groups:
            is_member = _gid(group) and name in grp.getgrnam(group).gr_mem
            if is_member and changes.note(f"group {group}", f"{name}\n", ""):
                changes.run("gpasswd", "--delete", name, group)


def _activate(changes: Changes, record: Runtime, may_restart: bool) -> list[str]:
    """Returns the services that still run with their old environment."""
    if "ldconfig" in record.pending:
        changes.command("ldconfig")
    if not changes.host.exists("/run/systemd/system"):
        return []
    if "reload" in record.pending:
        changes.command("systemctl", "daemon-reload")
    if not (may_restart and record.restarts) or changes.defers(f"restarting {', '.join(record.restarts)}"):
        return list(record.restarts)
    for unit in record.restarts:
        changes.command("systemctl", "try-restart", "--", unit)
    return []


def _shared_text(changes: Changes, wanted: Wanted, record: Runtime) -> tuple[str | None, tuple[str, str]]:
    """The file's new text, and a diff of our lines alone, since the others can hold secrets."""
    current = changes.read(environment_block.PATH)
    extra_before = {name: value for name, value in changes.state.choices.extra_variables.items() if value is not None}
    lines = environment_block.classify(current or "", {**extra_before, **record.variables})
    theirs = _their_variables(changes, lines)
    changes.warnings += [
        f"{name} is also set in {environment_block.PATH} or pam_env.conf, so logins may not get what "
        "rocm_runtime_variables says. Remove it there."
        for name, value in wanted.extra_variables.items()
        if theirs.get(name, value) != value
    ]
    flags = compilers.flags(wanted.builds)
    new = environment_block.render(
        {**wanted.for_all, **{name: value for name, value in flags.items() if name not in theirs}}, wanted.extra_to_set
    )
    text, old = environment_block.replace(lines, new), "".join(line.text for line in lines if line.ours)
    # pam_env cannot add to a variable, so someone's own flags are repeated with ours, after their line.
    plain = {name: theirs[name] for name in flags if name in theirs and _PLAIN.fullmatch(theirs[name])}
    last = environment_block.render({name: build_variables.joined(value, flags[name]) for name, value in plain.items()})
    if last:
        text += last if text.endswith("\n") else f"\n{last}"
    shown = (_THEIR_FLAGS.sub("...", old), _THEIR_FLAGS.sub("...", new + last))
    return None if not text and (current is None or record.created_shared) else text, shown


def _their_variables(changes: Changes, lines: list[environment_block.Line]) -> dict[str, str]:
    in_conf = pam_env_conf(changes.host.read("/etc/security/pam_env.conf") or "")
    in_file = pam_environment("".join(line.text for line in lines if not line.ours))
    return {name: value or "" for name, value in (*in_conf, *in_file)}


def _file(lines: Sequence[str]) -> str | None:
    return "\n".join([HEADER, *lines, ""]) if lines else None


def _profile(wanted: Wanted) -> str | None:
    """For login shells that do not come through PAM, as in containers. A job's GPUs are not the host's."""
    tells_gpus_apart = any(map(_AIMED.fullmatch, wanted.variables))

    def exports(variables: Mapping[str, str], indent: str = "") -> list[str]:
        return [
            f'{indent}{_OUTSIDE_JOBS if tells_gpus_apart and _SELECTING.fullmatch(name) else ""}export {name}="{value}"'
            for name, value in sorted(variables.items())
        ]

    lines = exports(wanted.for_all)
    if wanted.by_account:
        held = exports(wanted.held_back.variables, "    ") or ["    :"]
        lines += [f"if {holding.IS_HELD_BACK}; then", *held, "else", *exports(wanted.by_account, "    "), "fi"]
    if wanted.extra_variables:
        from . import extra_variables  # a module is compiled anew on every call, so only when needed

        lines += extra_variables.profile_lines(wanted.extra_variables)
    return _file(
        [
            *lines,
            *compilers.profile_lines(wanted.builds, wanted.variables),
            *(f'case ":$PATH:" in *:{folder}:*) ;; *) export PATH="$PATH:{folder}" ;; esac' for folder in wanted.path),
        ]
    )


def _drop_in(changes: Changes, wanted: Wanted, unit: str) -> str | None:
    """A unit keeps what it tells its own builds, and its own value of one of the inventory's variables."""
    decided = {**wanted.own_variables.get(unit, wanted.variables), **compilers.flags(wanted.builds)}
    given = {**decided, **wanted.extra_variables}
    yielding = {*build_variables.TARGET_LISTS, *build_variables.FLAG_LISTS, *wanted.extra_to_set}
    kept = names_set_by_others(changes.host, unit) & yielding
    variables = sorted((name, value) for name, value in given.items() if name not in kept)
    lines = [f"Environment={variable_values.for_a_unit(name, value)}" for name, value in variables if value is not None]
    lines += [f"UnsetEnvironment={name}" for name, value in variables if value is None]
    lines += [f"SupplementaryGroups={group}" for group in wanted.groups if _gid(group)]
    return _file(["[Service]", *lines] if lines else [])
