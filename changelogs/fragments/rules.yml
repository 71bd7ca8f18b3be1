---
minor_changes:
  - Each finding says who acts on its fix, and with which command, in ``fix_by`` and ``fix_command``.
  - An exception in one rule or probe becomes an ``internal_error`` finding, and the host keeps its other facts. ``not_known`` lists the lost keys, and no role changes such a host.
bugfixes:
  - The next command after ``doctor`` no longer depends on the words of a fix. A path with ``rocm_`` in it was taken for a variable to set.
