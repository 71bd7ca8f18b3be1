#!/usr/bin/python
# Copyright: The gpulab.rocm contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: tensile_library
short_description: Add Tensile files for a target that rocBLAS lacks
version_added: 1.0.0
author: The gpulab.rocm contributors (!UNKNOWN)
description:
  - Puts a whole set in C(<path>/<gfx>/), built aside and renamed into place. No packaged file changes.
  - Where other accounts can alter the directory or the way to it, root works with the rights that they all have.
  - The set is an installed sibling's, retargeted, or comes from a pack.
  - Where the package covers the target, nothing is added and an earlier addition is removed, but for O(generic). A
    folder that is not ours is left alone.
  - For a Windows host the set is made on the controller, and PowerShell puts it in place.
extends_documentation_fragment:
  - gpulab.rocm.common
  - gpulab.rocm.common.busy
  - gpulab.rocm.common.state
options:
  path:
    description: rocBLAS's Tensile directory, as C(rocblas.tensile.path) in the facts gives it.
    type: path
    required: true
  gfx:
    description: The target, such as V(gfx1031), V(1031) or V(gfx90c:xnack-).
    type: str
    required: true
  donor:
    description: The installed sibling to retarget. Without this or O(src), and with V(auto), the best one is taken.
    type: str
  best_effort:
    description: Allow a gfx11 donor.
    type: bool
    default: false
  src:
    description:
      - A pack on the controller or at a URL, as a folder, tar, zip, wheel, deb, rpm, 7z or Arch package.
      - 7z, rpm and zstd need C(bsdtar) on the controller.
    type: str
  checksum:
    description: The pack's digest, as C(sha256:HEX) or C(sha512:HEX). Required for a URL.
    type: str
  inner_path:
    description: Part of the folder's name, for a pack that has the target in several folders.
    type: str
  max_size:
    description: The most that the pack may hold, packed or unpacked, and the most that is fetched from a Windows host.
    type: str
    default: 8G
  verify:
    description: Look for damage by hashes, not only by size and time.
    type: bool
    default: false
  through:
    description: Paths by way of which O(path) was found. Root writes only what those who can alter them could.
    type: list
    elements: path
    default: []
    version_added: 1.1.0
  steered_by:
    description: Set by the role. Who else had a say in O(path), as the facts show it.
    type: list
    elements: dict
    default: []
    version_added: 1.3.0
  generic:
    description: Put in the generic kernels only, even where the package covers the target. They are slower than the
      tuned ones, which the folder then hides.
    type: bool
    default: false
    version_added: 1.2.0
  generic_because:
    description: Set by the role, where O(generic) is its default. Kernels that cannot be made generic then stay, with a
      warning. With V(unproven), so do those that a smoke test has proven.
    type: str
    choices: [unproven, unlike_gpus]
    version_added: 1.3.0
  proven:
    description: Set by the action plugin, from the last report.
    type: str
    version_added: 1.3.0
  asker:
    description: Set by the role, which keeps the kind of kernels that a task chose unless its variables name another.
    type: str
    choices: [role, task]
    default: task
    version_added: 1.3.0
  pack_id:
    description: Set by the action plugin, from O(src).
    type: str
  pack_archive:
    description: Set by the action plugin, from O(src).
    type: path
"""

EXAMPLES = r"""
- name: Make gfx1031's files from gfx1030's
  gpulab.rocm.tensile_library:
    path: /opt/rocm/lib/rocblas/library
    gfx: gfx1031
    donor: gfx1030

- name: Add gfx906 from a pack
  gpulab.rocm.tensile_library:
    path: /opt/rocm/lib/rocblas/library
    gfx: gfx906
    src: files/rocblas-6.4.0-gfx906.tar.gz
"""

RETURN = r"""
path:
  description: The target's folder.
  returned: success
  type: str
source:
  description: C(retarget:DONOR), C(generic:DONOR), C(pack:DIGEST) or C(pack:DIGEST:generic), where files of ours are in place.
  returned: success
  type: str
covers:
  description: V(gemm), or V(blas) where librocblas has kernels for the target; null if not known.
  returned: success
  type: str
unverified:
  description: What could not be told about a pack.
  returned: success
  type: list
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._change.tensile import tensile_library
from ..module_utils._changing_module import BUSY, change
from ..module_utils._module import ASKER, STATE

ARGUMENTS = {
    "path": {"type": "path", "required": True},
    "gfx": {"type": "str", "required": True},
    "state": STATE,
    "asker": ASKER,
    **BUSY,
    "donor": {"type": "str"},
    "best_effort": {"type": "bool", "default": False},
    "src": {"type": "str"},
    "checksum": {"type": "str"},
    "inner_path": {"type": "str"},
    "max_size": {"type": "str", "default": "8G"},
    "verify": {"type": "bool", "default": False},
    "through": {"type": "list", "elements": "path", "default": []},
    "steered_by": {"type": "list", "elements": "dict", "default": []},
    "generic": {"type": "bool", "default": False},
    "generic_because": {"type": "str", "choices": ["unproven", "unlike_gpus"]},
    "proven": {"type": "str"},
    "pack_id": {"type": "str"},
    "pack_archive": {"type": "path"},
}
EXCLUSIVE = [("donor", "src")]


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENTS, mutually_exclusive=EXCLUSIVE, supports_check_mode=True)
    request = tensile_library.WantedFolder(
        **{name: module.params[name] for name in tensile_library.WantedFolder._fields}
    )
    change(module, lambda changes: tensile_library.ensure(changes, request))


if __name__ == "__main__":
    main()
