"""Scripts in the place of a host's tools. They log their arguments."""


def tool(machine, name, body=""):
    return machine.file(
        f"/usr/sbin/{name}", f'#!/bin/sh\necho {name} "$@" >> {machine.root.parent}/calls\n{body}', 0o755
    )


def calls(machine):
    """Those since it was last asked."""
    log = machine.root.parent / "calls"
    lines = log.read_text().splitlines() if log.exists() else []
    log.unlink(missing_ok=True)
    return lines
