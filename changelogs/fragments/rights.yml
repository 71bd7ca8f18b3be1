---
release_summary: A security release, with safer defaults. Users of 1.2.0 should read the security fixes, which say what to check,
  and the breaking changes, which give each upgrade step.
security_fixes:
  - >-
    rocm_python - in 1.2.0, an account that could alter a path in ``rocm_python_environments`` could become root. A link
    there made root give away an empty folder, or make one, anywhere on the host. If you listed a path in a home or a
    shared folder, run ``find /etc /usr /opt /boot /root /var/lib /var/spool -type d -user OWNER`` and look for folders that
    hold a ``pyvenv.cfg`` or that their owner should not have. Treat a host that has one as compromised.
  - >-
    rocm_python - in 1.2.0, root ran a root-owned environment whose files other accounts could write. For each such
    environment, run ``find PATH ! -type l ! -name .lock ( ! -user root -o -perm /022 )``, with the brackets quoted, and
    ``getfacl -Rs PATH``. If either lists something and the role has installed there, that account's code may have run as root.
  - >-
    rocm_python - in 1.2.0, a link to another account's environment made the role install there, add Tensile files, or with
    ``rocm_python_state=absent`` delete it. Check that no listed path is, or lies behind, such a link.
  - >-
    rocm_tensile - in 1.2.0, a copy of our Tensile folder in a program that was only found entered the record, and uninstall
    deleted it. Remove the entries under ``tensile`` in ``/var/lib/gpulab-rocm/state.json`` that you never listed.
  - >-
    rocm_smoke_test - an environment's code is no longer run as the test's account where another account can alter it, and
    root no longer builds with headers that others can alter.
breaking_changes:
  - >-
    rocm_python - a path below a folder that a group can write is refused, unless the group can write the environment's
    folder too. Run ``chmod +t`` on the shared folder, or make the environment's folder first and share it.
  - >-
    rocm_python - a root-owned environment is refused if other accounts can alter what it loads. Close it to them, or give it
    to an account and name that as ``owner``.
  - >-
    rocm_smoke_test - an environment in ``rocm_smoke_test_pytorch`` that one other account can alter is run as that account,
    which needs access to the GPUs. For one that a group shares, set ``rocm_smoke_test_user`` to a member.
bugfixes:
  - rocm_python - a failed replacement no longer changes a package that is a link to other storage, or a ``setup.py
    develop`` install, and replacing the latter needs ``rocm_python_replace``.
  - rocm_python - an install keeps the groups, modes and ACLs of ``site-packages``, gives them to the new files, and keeps what is saved there meanwhile.
  - uninstall - what an account has put into its own Tensile folder, environment or smoke test folder costs a warning, and no longer stops the host.
  - gpulab-rocm refresh - it waits 5 seconds in all for a run that holds the lock, not 30 for each folder.
  - rocm_facts - a long line in ``pyvenv.cfg`` no longer holds the facts up.
