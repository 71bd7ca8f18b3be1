---
minor_changes:
  - rocm_sdk - the package manager is asked before any package changes. ``auto`` takes the next release where one is
    missing, and a named version is refused with what the repository offers.
  - rocm_sdk - ``rocm_sdk_source`` may be ``none``, for hosts whose programs bring their own ROCm.
  - rocm_sdk - ROCm 10.2 is offered, and a later version may be named.
  - rocm_sdk - on a bare host ``auto`` prefers a release that can build llama.cpp, and one before 10.0 for gfx1010 to
    gfx1012 on kernel 6.12 or later.
  - rocm_tensile, tensile_library - ``rocm_tensile_generic`` and ``generic`` give a target the generic kernels only.
  - rocm_facts - the new finding ``rdna1_launches_fail``.
bugfixes:
  - rocm_sdk, rocm_facts - AMD's 7.14 and 10.x are no longer chosen or advised for gfx900, gfx906 and gfx90c.
  - rocm_sdk - later point releases of RHEL and SLES are served, and a distribution newer than the table has no "ROCm 0".
  - rocm_sdk - an override to a sibling brings the sibling's TheRock package.
  - rocm_sdk - the links in ``/opt/rocm`` are put back after one target's package is removed.
  - rocm_sdk - a migration from AMD's packages to the distribution's no longer takes AMD's ``hipcc``.
  - rocm_facts - no false finding for Fedora 44's device libraries, the libraries that Open MPI brings, an empty Tensile
    shard, a set for a generic target, or 7.14's Tensile layout.
  - rocm_facts - a program that bundles HIP 7.15 or later is given ROCm's version, 10.0 or later.
  - rocm_tensile - a pack with an empty shard is accepted.
  - rocm_tensile, binary_info - rocBLAS is found in a named folder that holds ROCm's libraries and no program.
