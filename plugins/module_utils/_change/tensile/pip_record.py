"""Has pip and uv delete an added Tensile folder with the package that it lies in, since they call no hook.

Left behind, it would be preferred to the files of the next version's rocBLAS. They delete what a package's RECORD lists.
"""

from __future__ import annotations

import glob
import posixpath

from ..._formats.errors import Refused
from ..changes import Changes

_SITE = "/site-packages/"


def ensure(changes: Changes, folder: str, is_listed: bool) -> None:
    above, in_a_site, inside = folder.rpartition(_SITE)
    for record in changes.host.glob(f"{glob.escape(above)}{_SITE}*.dist-info/RECORD") if in_a_site else []:
        try:
            _edit(changes, record, inside, is_listed)
        except (Refused, OSError) as error:
            changes.warnings.append(f"{record} cannot be changed ({error}), so run gpulab-rocm refresh after pip.")


def _edit(changes: Changes, record: str, folder: str, is_listed: bool) -> None:
    ours, lines = f"{folder},,\r\n", (changes.read(record) or "").splitlines(keepends=True)
    theirs = [line for line in lines if line != ours]
    owns_the_directory = any(line.startswith(f"{posixpath.dirname(folder)}/") for line in theirs)
    if is_listed and owns_the_directory and ours not in lines:
        changes.file(record, "".join([ours, *theirs]), ("", f"{folder}\n"))
    elif not is_listed and ours in lines:
        changes.file(record, "".join(theirs), (f"{folder}\n", ""))
