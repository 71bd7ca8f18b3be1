"""A stand-in for ssh that loses one call, as a dropped connection does."""

from __future__ import annotations

from pathlib import Path

_SCRIPT = """#!/bin/sh
for command; do :; done
echo "$(printf %s "$command" | tr '\\n' ' ')" >> {calls}
[ "$(wc -l < {calls})" = {lost} ] || exec ssh "$@"
{first}
echo 'Connection closed by 127.0.0.1' >&2
exit 255
"""


class FlakySsh:
    """`reaches_host` says whether the lost call is still carried out, with only its answer lost."""

    def __init__(self, folder: Path, lost: int, reaches_host: bool = False) -> None:
        self._calls, script = folder / "ssh-calls", folder / "ssh"
        self._calls.write_text("")
        first = 'ssh "$@" >/dev/null 2>&1' if reaches_host else ""
        script.write_text(_SCRIPT.format(calls=self._calls, lost=lost, first=first))
        script.chmod(0o755)
        self.environment = {"ANSIBLE_SSH_EXECUTABLE": str(script)}

    @property
    def calls(self) -> int:
        return len(self.commands)

    @property
    def commands(self) -> list[str]:
        return self._calls.read_text().splitlines()
