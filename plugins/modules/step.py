#!/usr/bin/python
# Copyright: The gpulab.rocm contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: step
short_description: Run another collection's module, and fail the host if the connection is lost
version_added: 1.1.0
author: The gpulab.rocm contributors (!UNKNOWN)
description:
  - A host that fails, unlike one that is unreachable, runs no further task and still gets into the report.
  - The roles call this. Its options are not part of the stable interface.
extends_documentation_fragment:
  - gpulab.rocm.common
options:
  module:
    description: The module's full name.
    type: str
    required: true
  arguments:
    description: Its arguments.
    type: dict
    default: {}
  keepalive:
    description: Have ssh give up a connection that has been silent for 20 seconds, as one can be after a reboot.
    type: bool
    default: false
"""

EXAMPLES = "# fmt: text\nIt is for the collection's own tasks."
RETURN = "#"
