---
minor_changes:
  - Each finding says who acts on its fix, and with which command, in ``fix_by`` and ``fix_command``.
bugfixes:
  - The next command after ``doctor`` no longer depends on the words of a fix. A path with ``rocm_`` in it was taken for a variable to set.
