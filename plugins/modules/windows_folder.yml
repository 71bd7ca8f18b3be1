---
# Copyright: The gpulab.rocm contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION:
  module: windows_folder
  short_description: Put a folder in place on a Windows host, or take it away
  version_added: 1.2.0
  author: The gpulab.rocm contributors (!UNKNOWN)
  description:
    - M(gpulab.rocm.tensile_library) calls this once it has found a change to make. Its options are not part of the stable interface.
  attributes:
    check_mode:
      description: Can run in check mode.
      support: none
    diff_mode:
      description: Shows what it changes in diff mode.
      support: none
  options:
    path:
      description: The directory that holds the folder.
      type: str
      required: true
    name:
      description: The folder's name.
      type: str
      required: true
    step:
      description: V(tidy) only deletes what a killed run left, and V(record) only writes the record.
      type: str
      choices: [put, remove, tidy, record]
      required: true
    source:
      description: What to record for the folder. Without it, the entry goes.
      type: str
    archive:
      description: A zip on the host, with the files to put in the folder.
      type: str
    files:
      description: The C(name), C(mtime) and C(sha256) of each of those files.
      type: list
      elements: dict
      default: []
    replaces:
      description: The files that the folder may hold now.
      type: list
      elements: str
      default: []
    prune:
      description: Folders to delete afterwards, in turn, for as long as they are empty.
      type: list
      elements: str
      default: []

EXAMPLES: "# For the collection's own tasks."

RETURN: {}
