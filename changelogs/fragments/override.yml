---
breaking_changes:
  - rocm_runtime - before the first override, the role looks for programs that it would break, in running processes,
    shared folders and homes. One that is everyone's holds it back for the host, and any other for its account, through
    three lines in PAM's session stack. Hosts that have the override keep it and are not searched. To give a new host's
    override to everyone as before, name it in ``rocm_runtime_override``.
  - rocm_runtime - beside an override, logins, units and jobs get ``HIPCC_COMPILE_FLAGS_APPEND``,
    ``HIPCC_LINK_FLAGS_APPEND`` and ``HIPFLAGS``, and CMake a package in ``/usr/local/lib/cmake/hip``, so that what is
    built for the card runs. Run ``gpulab.rocm.site``, log in again, and configure CMake's build folders anew.
  - rocm_runtime - a listed account's own override or choice of GPUs, or a match in its home for a pattern in
    ``rocm_workloads``, no longer holds the override back for others. The next run sets it on such hosts. Set
    ``rocm_runtime_override`` to ``never`` to keep them without.
  - rocm_runtime - a program in ``rocm_tensile_workloads`` holds the first override back as one in ``rocm_workloads``
    does. Name the value in ``rocm_runtime_override`` to have it all the same.
  - rocm_runtime - a container is refused if one CDI device's override would reach another device's unlike GPU. Ask for
    ``gpulab.rocm/gpu=all``, or only for ``-plain`` devices.
  - rocm_runtime - on Debian 13 and Ubuntu 24.04, whose runtime needs no override, CDI devices and ``gpus[].container``
    now have the one that AMD's images need. Use a ``-plain`` device for a container that must have none.
bugfixes:
  - rocm_runtime - ``GPU_TARGETS`` also names the target that an account's own override gives its login shells, and
    ``gpulab-rocm run`` and ``env`` correct it with the override.
minor_changes:
  - rocm_facts - the finding ``build_targets_mismatch`` tells when ``GPU_TARGETS`` does not name what a login runs as.
