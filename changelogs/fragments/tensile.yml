---
breaking_changes:
  - rocm_tensile - gfx803 gets the generic kernels by default, since its tuned SGEMM is reported to give NaN. A host whose
    last smoke test was ``correct`` with the tuned ones keeps them. For that, leave ``report.json`` in ``rocm_report_dir``
    for the first run after the upgrade. To keep them on any other host, set ``rocm_tensile_tuned`` to ``[gfx803]``.
  - rocm_tensile - on a host with unlike GPUs, retargeted files hold generic kernels only, and on Debian 13 each of those GPUs
    gets such a folder. A process that used both cards failed, or computed nothing and reported success. Run
    ``gpulab.rocm.site`` once. If each process sees one kind of GPU, list the targets in ``rocm_tensile_tuned`` to keep their speed.
  - rocm_smoke_test, smoke_test - ``passed`` is always there, and true only after a test that ran and reached the required
    result. It is false in check mode, with nothing to test, with a busy GPU and with ``state=absent``. Where a playbook
    fails on ``not result.passed`` and should go on in those cases, test ``result.fell_short`` instead. The same holds for
    queries of ``smoke.passed`` in ``report.json``.
  - gpulab-rocm - after an upgrade to another rocBLAS release, ``refresh`` removes a pack's folder, and any folder that it cannot
    make again, since rocBLAS would prefer the old kernels. Name a pack for the new release, and run ``gpulab.rocm.site``.
minor_changes:
  - rocm_facts - the findings ``tuned_kernels_suspect`` and ``unlike_gpus_clash`` are new. The second replaces a warning of
    ``tensile_library``.
  - rocm_runtime - plain ``dpkg`` calls ``gpulab-rocm refresh`` too.
bugfixes:
  - rocm_tensile - on Debian 13, a folder of generic kernels made SGEMM compute nothing in a process that also used another
    kind of GPU. The next run makes such folders again.
  - gpulab-rocm - ``refresh`` follows to a new rocBLAS while the old one is still installed. After the upgrade from Debian
    13, it adds the files for a card whose sibling's code the runtime no longer runs.
  - rocm_facts - a network or FUSE mount that does not answer no longer holds up the facts, a run or the package hook. After
    10 seconds, what lies on it is reported as not known.
