"""The Python that the files which stay on a host are run by."""

from __future__ import annotations

import os
import re
import sys

from .._probe.fs import protection
from .._probe.fs.host import Host
from .._probe.fs.rights import NOBODY
from .._probe.places.accounts import User, closed_folder

NO_PYTHON = "Ansible's Python is not one that every account can run and only root can change"
_USUAL = "/usr/bin/python3"


def system_python(host: Host) -> str | None:
    """The one that runs this, outside any venv. Under its usual name it survives an upgrade of the system."""
    real = os.path.realpath(sys.executable)
    path = _USUAL if os.path.realpath(_USUAL) == real else real
    anyone = User("", NOBODY, NOBODY, [], "/", "")
    is_fit = (
        re.fullmatch(r"[\w./+-]+", path, re.ASCII) and not host.writers(path) and not closed_folder(host, path, anyone)
    )
    if is_fit and path != _USUAL:  # the system's own is trusted as the rest of /usr is
        is_fit = not protection.first_alterable(host, [os.path.dirname(os.__file__)])
    return path if is_fit else None
