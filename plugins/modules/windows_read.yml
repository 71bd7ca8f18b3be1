---
# Copyright: The gpulab.rocm contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION:
  module: windows_read
  short_description: Read what the controller needs to judge a Windows host
  version_added: 1.2.0
  author: The gpulab.rocm contributors (!UNKNOWN)
  description:
    - M(gpulab.rocm.rocm_facts) and M(gpulab.rocm.tensile_library) call this. Its options are not part of the stable interface.
  extends_documentation_fragment:
    - gpulab.rocm.common
  options:
    variables:
      description: A regular expression. The system and its display adapters are read, with the variables whose names match.
      type: str
    searches:
      description: Each has a C(path), which may hold a C(*), and the C(names) of the files to find in it, down to a C(depth).
      type: list
      elements: dict
      default: []
    folders:
      description: Folders to list, each with the folders in it.
      type: list
      elements: str
      default: []
    samples:
      description: Each has a C(pattern) for listed files, and the C(length) to read from the start of each.
      type: list
      elements: dict
      default: []
    sample_bytes:
      description: The most to read as samples from one folder.
      type: int
      default: 0
    pieces:
      description: Each has the C(path) of a file, and the C(offset) and C(length) to read.
      type: list
      elements: dict
      default: []

EXAMPLES: "# For the collection's own tasks."

RETURN: {}
