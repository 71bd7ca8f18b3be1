"""Documentation that several modules share."""

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options: {}
attributes:
  check_mode:
    description: Can run in check mode, and then predicts its changes without making them.
    support: full
  diff_mode:
    description: Shows what it changes, or would change, in diff mode.
    support: full
  idempotent:
    description: A second run with the same arguments changes nothing.
    support: full
"""

    READS = r"""
options:
  root:
    description:
      - Inspect a mounted image, a chroot, a copied tree or an unpacked capture as if it were V(/).
      - Absolute links resolve inside it, and paths are given and reported as that host sees them.
    type: path
    default: /
attributes:
  check_mode:
    description: Can run in check mode. It changes nothing in any mode.
    support: full
  diff_mode:
    description: Shows what it changes in diff mode.
    support: N/A
    details: It changes nothing.
"""

    POLICY = r"""
options:
  ignore_gpus:
    description: PCI addresses or gfx names of GPUs that are not meant for compute.
    type: list
    elements: str
    default: []
  ignore_findings:
    description: Ids of findings to leave out, so that they do not count towards the verdict.
    type: list
    elements: str
    default: []
  use_integrated:
    description: Count an integrated GPU as a compute GPU even beside a discrete card.
    type: bool
    default: false
  best_effort:
    description: Also take the gfx11 sibling pairs, which have the same register file but other hardware errata.
    type: bool
    default: false
  sdk_wanted:
    description: V(false) is for a host whose programs bring their own ROCm. Having no SDK is then no fault, and the
      routes go by those programs.
    type: bool
    default: true
    version_added: 1.2.0
  slurm_wanted:
    description: V(false) leaves out the advice on giving Slurm the GPUs and a TaskProlog. What breaks Slurm is still told.
    type: bool
    default: true
    version_added: 1.3.0
  python_mirror:
    description: The mirror that the C(pip install) lines in findings are to name. A login in it, or a path that looks
      like a token, is left out.
    type: str
    default: ""
    version_added: 1.2.0
"""

    BUSY = r"""
options:
  when_busy:
    description:
      - What to do about a step that takes something away, while Slurm has a job on the host or a process has
        C(/dev/kfd) open.
      - With V(defer) that step is left out, and the module fails with C(deferred) in its result.
    type: str
    choices: [defer, proceed]
    default: defer
    version_added: 1.3.0
  own_services:
    description: systemd services whose processes do not make the host busy.
    type: list
    elements: str
    default: []
    version_added: 1.3.0
"""

    REPLACE = r"""
options:
  replace:
    description: Allow replacing someone else's kernel argument where the boot loader has no drop-in to add one after it.
    type: bool
    default: false
"""

    ASKER = r"""
options:
  asker:
    description: Set by the role, which changes and withdraws only what it asked for itself. What a task asks for stays
      until a task changes it, or O(state=absent) removes the whole setting.
    type: str
    choices: [role, task]
    default: task
    version_added: 1.3.0
"""

    STATE = r"""
options:
  state:
    description: V(absent) takes away what the module added, and nothing else.
    type: str
    choices: [present, absent]
    default: present
"""
