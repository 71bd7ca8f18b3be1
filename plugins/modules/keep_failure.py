#!/usr/bin/python
# Copyright: The gpulab.rocm contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: keep_failure
short_description: Sum up a rescued failure for the report
version_added: 1.2.0
author: The gpulab.rocm contributors (!UNKNOWN)
description:
  - Runs on the controller, in a C(rescue).
  - The playbooks call this. Its result is not part of the stable interface.
extends_documentation_fragment:
  - gpulab.rocm.common
"""

EXAMPLES = "# For the collection's own tasks."
RETURN = "#"
