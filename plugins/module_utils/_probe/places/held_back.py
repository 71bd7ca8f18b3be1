"""The files that keep the override from some accounts, and what a search for the programs that it breaks has found."""

from __future__ import annotations

from contextlib import suppress

from ..._formats.errors import FormatError
from ..._model.managed import OWN_FOLDER, decode_record
from ..fs.host import Host

ACCOUNTS = f"{OWN_FOLDER}/held-back"  # a name on each line
THEIR_VARIABLES = f"{OWN_FOLDER}/held-back-variables"
OTHERS_VARIABLES = f"{OWN_FOLDER}/login-variables"
PROGRAMS = f"{OWN_FOLDER}/held-back-programs.json"  # for root alone, since it names what lies in homes
PROGRAMS_SCHEMA = 1


def programs(host: Host) -> dict[str, str]:
    """By account, the program that the override is held back for. It is empty where the reason is no program."""
    with suppress(FormatError):
        stored = decode_record((host.read(PROGRAMS, private=True) or "").encode(), PROGRAMS_SCHEMA).get("programs")
        if isinstance(stored, dict):
            return {name: path for name, path in stored.items() if isinstance(path, str)}
    return {}
