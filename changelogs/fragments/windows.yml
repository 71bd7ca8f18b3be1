---
minor_changes:
  - The playbooks ``doctor``, ``site`` and ``uninstall``, and the modules ``rocm_facts`` and ``tensile_library``, take Windows
    hosts with the HIP SDK. They get facts, findings and Tensile files. This has been tested under wine only.
