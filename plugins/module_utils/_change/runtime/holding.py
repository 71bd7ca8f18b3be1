"""Gives logins their variables by account, while the override is held back for some.

/etc/environment is the same for all, and no value there turns the override off. So the variables that differ move
to files of ours, which pam_env reads from the session stacks that all logins include.
"""

from __future__ import annotations

import json
import re
from typing import Mapping, Sequence

from ..._formats.errors import Refused
from ..._model.state import HeldBack
from ..._probe.places import held_back
from .. import own_files
from ..changes import Changes

# Debian's and Arch's. Packages do not replace them, and pam-auth-update keeps lines after its own.
_STACKS = tuple(f"/etc/pam.d/{name}" for name in ("common-session", "common-session-noninteractive", "system-login"))
# On RHEL and SUSE a tool writes the shared stacks anew, so there the lines go to each way of logging in.
_SERVICES = tuple(f"/etc/pam.d/{name}" for name in ("sshd", "login", "su", "gdm-password", "sddm", "lightdm", "crond"))
_COMMENT = "# gpulab.rocm: the next three lines give a login its GPU variables."
_READ = "session optional pam_env.so conffile=/dev/null envfile="
_LINES = (
    _COMMENT,
    f"{_READ}{held_back.THEIR_VARIABLES}",
    f"session [success=1 default=ignore] pam_listfile.so item=user sense=allow onerr=succeed quiet file={held_back.ACCOUNTS}",
    f"{_READ}{held_back.OTHERS_VARIABLES}",
)
_FILES = (held_back.THEIR_VARIABLES, held_back.OTHERS_VARIABLES, held_back.ACCOUNTS)
IS_HELD_BACK = f'grep -qsxF -e "$(id -un)" {held_back.ACCOUNTS}'  # in a shell


def validate(held: HeldBack) -> None:
    for name in held.accounts:
        if not re.fullmatch(r"[^\0\n\r:]+", name):
            raise Refused(f"{name!r} is not the name of an account.")


def provide(
    changes: Changes, held: HeldBack, for_others: Mapping[str, str], programs: Mapping[str, str] | None
) -> None:
    """Call it before the variables leave /etc/environment. `for_others` is empty if no login has the override."""
    if held.accounts and programs is not None:
        text = json.dumps({"schema": held_back.PROGRAMS_SCHEMA, "programs": programs}, indent=1, sort_keys=True) + "\n"
        own_files.ensure(changes, {held_back.PROGRAMS: own_files.File(text, 0o600)})
    if for_others:
        names = own_files.File("".join(f"{name}\n" for name in sorted(held.accounts)))
        own_files.ensure(changes, dict(zip(_FILES, (_assignments(held.variables), _assignments(for_others), names))))
        has_shared_stack = any(_editable_text(changes, path) is not None for path in _STACKS)
        _edit_stacks(changes, _STACKS if has_shared_stack else _SERVICES, _LINES)


def withdraw_unused(changes: Changes, held: HeldBack, for_others: Mapping[str, str]) -> None:
    """Call it once the variables are back in /etc/environment."""
    unused = [] if held.accounts else [held_back.PROGRAMS]
    if not for_others:
        _edit_stacks(changes, (*_STACKS, *_SERVICES), ())
        unused += _FILES
    recorded = changes.state.placed
    own_files.ensure(changes, {path: None for path in unused if path in recorded or changes.host.exists(path)})


def _assignments(variables: Mapping[str, str]) -> own_files.File:
    return own_files.text(f'{name}="{value}"' for name, value in sorted(variables.items()))


def _editable_text(changes: Changes, path: str) -> str | None:
    """A link leads to a file that a tool writes anew."""
    return None if changes.host.link_target(path) else changes.read(path)


def _edit_stacks(changes: Changes, paths: Sequence[str], wanted: Sequence[str]) -> None:
    """Our lines go last, so that nobody's jump lands elsewhere."""
    for path in paths:
        text = _editable_text(changes, path)
        lines = (text or "").splitlines(keepends=True)
        ours = [line for line in lines if _is_ours(line)]
        if text is None or [line.rstrip("\n") for line in ours] == list(wanted):
            continue
        theirs, added = "".join(line for line in lines if not _is_ours(line)), "".join(f"{line}\n" for line in wanted)
        gap = "\n" if added and theirs and not theirs.endswith("\n") else ""
        changes.file(path, theirs + gap + added, ("".join(ours), added))


def _is_ours(line: str) -> bool:
    return line.startswith(_COMMENT) or any(f"file={path}" in line for path in _FILES)
