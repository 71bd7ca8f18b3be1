#!/usr/bin/python
# Copyright: The gpulab.rocm contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: fleet_report
short_description: Print and write the report for all the hosts of a play
version_added: 1.0.0
author: The gpulab.rocm contributors (!UNKNOWN)
description:
  - Runs on the controller, once for a play. The role C(gpulab.rocm.rocm_report) is the usual way to call it.
  - The report is output and no change, so it is written in check mode too.
  - It leaves a summary under the key C(rocm_report), as M(ansible.builtin.set_stats) does, for ansible-runner and AWX.
extends_documentation_fragment:
  - gpulab.rocm.common
options:
  dest:
    description: The controller's folder for C(report.html), C(report.json), C(report.csv) and C(report.prom). What
      the last report there holds, and this run did not see, is kept.
    type: str
  forget:
    description: Hosts to drop from that history, by name or by a pattern.
    type: list
    elements: str
    default: []
    version_added: 1.2.0
  query:
    description: A JMESPath expression over the JSON report.
    type: str
"""

EXAMPLES = r"""
- name: List the blocked hosts
  gpulab.rocm.fleet_report:
    query: hosts[?verdict=='blocked'].name
  run_once: true
"""

RETURN = r"""
table:
  description: The terminal table.
  returned: success
  type: str
summary:
  description: The number of hosts of each verdict.
  returned: success
  type: dict
revised:
  description: For the role. The groups and the severe findings of each host of which the report knows more than its facts.
  returned: success
  type: dict
  version_added: 1.3.0
files:
  description: The files that were written.
  returned: success
  type: list
query:
  description: The query's answer, if there was one.
  returned: success
  type: raw
"""
