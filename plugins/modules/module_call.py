#!/usr/bin/python
# Copyright: The gpulab.rocm contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: module_call
short_description: The action plugin of the modules that have none of their own
version_added: 1.3.0
author: The gpulab.rocm contributors (!UNKNOWN)
description:
  - C(meta/runtime.yml) routes those modules here. No task names it, and it is not part of the stable interface.
"""

EXAMPLES = "# fmt: text\nIt is for the collection's own tasks."
RETURN = "#"
