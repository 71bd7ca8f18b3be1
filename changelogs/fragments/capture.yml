---
minor_changes:
  - gpulab-rocm - ``capture`` writes what the facts read to one archive, without names, addresses or secrets.
    ``doctor --root`` and the option ``root`` of ``rocm_facts`` give its findings on any machine.
