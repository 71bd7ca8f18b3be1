---
ancestor: null
releases:
  1.0.0:
    changes:
      release_summary: The first release.
    release_date: '2026-12-25'
  1.1.0:
    changes:
      bugfixes:
        - A compute GPU with no route fails the smoke test, and roles are checked
          first under --tags too.
        - A damaged state.json is refused, and an edited block in /etc/environment
          costs no line of anyone else's.
        - A lost connection stops and fails its host, and a silent one no longer holds
          up a reboot.
        - A migration fetches the new packages before it removes the old, and a role
          owns only the packages that it installed.
        - An override that is set stays until it is withdrawn on request, or is no
          longer needed.
      minor_changes:
        - There are two new findings, install_alterable and override_contested.
        - rocm_driver_source defaults to auto, which keeps the installed driver. Name
          inbox to remove the DKMS driver.
        - rocm_sdk_mirror and the URL of a pack may hold a login.
      release_summary: No run leaves a host worse. docs/guarantees.md has the guarantees
        and their limits.
      security_fixes:
        - No ordinary account can hold a lock that a run waits for.
        - Passwords and tokens in URLs stay out of the output and the reports. Change
          any that 1.0.0 was given.
        - Root reads and writes through a path that an ordinary account can alter
          only with that account's rights.
    release_date: '2026-12-26'
  1.2.0:
    changes:
      bugfixes:
        - A failed smoke test or task is no longer given an unrelated finding's fix,
          and a missing sudo password is named with ``-K``.
        - A host has one verdict, in the table, the page, the CSV and the JSON. The
          CSV's column ``verdict`` is now the host's.
        - Fixes name ``ansible-playbook gpulab.rocm.site``, which works with the collection
          installed.
        - The playbooks fail where the inventory has no hosts.
        - binary_info - findings about a folder whose name only starts like the program's
          are left out.
        - ppfeaturemask, ttm_limit - no reboot is asked for where it would change
          nothing.
        - rocm_driver - a reboot stays due after the DKMS driver is installed or removed,
          until it happens.
        - rocm_facts - Slurm's ``Include`` lines and ``NodeName=DEFAULT`` are followed.
        - rocm_facts - ``cxx_headers_missing`` names the package that the role installs.
        - rocm_facts - ``devices[].mode`` shows what the owning group may do, also
          under an ACL.
        - rocm_facts - ``gpus[].container.environment`` has the override that a login
          would get with that GPU alone. There is none where the host's ROCm needs
          none, as for a gfx1031 on Debian 13. For an image with another ROCm, see
          ``donor``.
        - rocm_facts - ``installs[].protected`` is back, for the active install.
        - rocm_facts - ``rocm_not_installed`` is only a note where programs bring
          their own ROCm or run in containers, and a blacklist that a unit undoes
          is no finding.
        - rocm_facts - ``runs_on`` is false for an account without device access or
          with an unsafe override, and for a folder in which only some programs run.
        - rocm_facts - a GRUB file or os-release that cannot be expanded costs one
          finding, and no longer fails the module.
        - rocm_facts - a fault in one account's own files is a warning about that
          account, and no longer blocks the host.
        - rocm_facts - a fix no longer names a run that would change nothing, an override
          that would break another listed program, or a release that is not offered
          for the system.
        - rocm_facts - a program that bundles HIP 7.15 or later is given ROCm's version,
          10.0 or later.
        - rocm_facts - an account's own ``ROCBLAS_TENSILE_LIBPATH`` no longer decides
          the host's routes, or where ``rocm_tensile`` writes.
        - rocm_facts - no false finding for Fedora 44's device libraries, the libraries
          that Open MPI brings, an empty Tensile shard, a set for a generic target,
          or 7.14's Tensile layout.
        - rocm_sdk - a migration from AMD's packages to the distribution's no longer
          takes AMD's ``hipcc``.
        - rocm_sdk - a mirror may have an ``@`` in its path again.
        - rocm_sdk - an override to a sibling brings the sibling's TheRock package.
        - rocm_sdk - later point releases of RHEL and SLES are served, and a distribution
          newer than the table has no "ROCm 0".
        - rocm_sdk - the links in ``/opt/rocm`` are put back after one target's package
          is removed.
        - rocm_sdk, rocm_facts - AMD's 7.14 and 10.x are no longer chosen or advised
          for gfx900, gfx906 and gfx90c.
        - rocm_tensile - a pack with an empty shard is accepted.
        - rocm_tensile, binary_info - rocBLAS is found in a named folder that holds
          ROCm's libraries and no program.
        - smoke_test - a failure is not blamed on a finding about one of the user's
          programs.
      minor_changes:
        - A Tensile folder takes one line in a diff, and an install says what it will
          fetch.
        - The playbooks ``doctor``, ``site`` and ``uninstall``, and the modules ``rocm_facts``
          and ``tensile_library``, take Windows hosts with the HIP SDK. They get facts,
          findings and Tensile files. This has been tested under wine only.
        - The report keeps what a run did not see, with its age. ``rocm_report_forget``
          drops a retired host.
        - The report lists programs by host, and is also written as ``report.prom``.
          The CSV has a new last column, ``findings``.
        - Under the table, a run tells each cause with its hosts and its fix, what
          has changed, and the command to type next.
        - plan - a name in ``after`` that is not registered counts as a change, with
          a warning.
        - rocm_facts - a finding about a CUDA, CPU or unfit build of those ends with
          the ``pip install`` line that replaces it.
        - rocm_facts - each finding has a ``subject_kind``.
        - rocm_facts - new findings about the loader, units, OpenCL, containers, Slurm,
          Python companions and the board.
        - rocm_facts - the new finding ``rdna1_launches_fail``.
        - rocm_facts - the option and the fact ``groups``, and the findings ``group_unknown``,
          ``slurm_gres_missing`` and ``slurm_prolog_missing``.
        - rocm_facts - the options ``environments``, ``owners`` and ``python_mirror``,
          and the finding ``environment_missing``.
        - rocm_facts - with no workload listed, known programs in their usual places
          are judged. ``search_homes`` (``rocm_search_homes``) adds those in homes.
        - rocm_facts, binary_info - each program is judged in each place where it
          runs, which is a login, a systemd unit or a running process. ``workloads[].programs``
          has the answers.
        - rocm_facts, binary_info - patterns, names on ``PATH``, scripts, conda environments,
          JAX, CuPy, ONNX Runtime and vLLM are understood, and ``platform`` can be
          ``opencl`` or ``vulkan``.
        - rocm_python - a new role, part of ``gpulab.rocm.site``, that installs the
          PyTorch, JAX or TensorFlow that runs on a host's cards.
        - rocm_report - a speed below 10 GFLOP/s keeps two digits.
        - rocm_runtime - ``rocm_runtime_groups`` gives a group's members the GPUs,
          and ``rocm_runtime_exclusive`` takes back the access of those who are no
          longer listed.
        - rocm_runtime - a unit in ``rocm_runtime_services`` gets the variables that
          suit its own program.
        - rocm_runtime - hooks for apt, dnf, zypper and pacman keep the added Tensile
          files current after a rocBLAS upgrade.
        - rocm_runtime - installs the command ``gpulab-rocm`` (``doctor``, ``run``,
          ``env``, ``refresh``), unless ``rocm_runtime_command`` is false. ``make
          dist`` builds it too.
        - rocm_runtime - provides a Slurm TaskProlog and ``gres.conf`` lines (``rocm_runtime_slurm``).
          A Slurm node now gets the override and the list of visible GPUs for its
          logins, as other hosts do.
        - rocm_runtime - writes a CDI spec for podman and Docker (``rocm_runtime_cdi``).
        - rocm_sdk - ROCm 10.2 is offered, and a later version may be named.
        - rocm_sdk - ``rocm_sdk_source`` may be ``none``, for hosts whose programs
          bring their own ROCm.
        - rocm_sdk - on a bare host ``auto`` prefers a release that can build llama.cpp,
          and one before 10.0 for gfx1010 to gfx1012 on kernel 6.12 or later.
        - rocm_sdk - the package manager is asked before any package changes. ``auto``
          takes the next release where one is missing, and a named version is refused
          with what the repository offers.
        - rocm_sdk, rocm_tensile - a file that the controller lacks is refused before
          any change when the role is used alone too.
        - rocm_tensile, tensile_library - ``rocm_tensile_generic`` and ``generic``
          give a target the generic kernels only.
        - site - roles with nothing to do are left out, so a converged host shows
          fewer tasks.
        - smoke_test - ``owned_pytorch`` tests environments as their owners.
        - smoke_test - the speed figure has a budget of about a second, and is left
          out where the work was too short to measure. The result of the timed products
          is checked too.
      release_summary: Each program is judged, and given its variables, in the place
        where it runs. There is a command for students, a role for PyTorch, JAX and
        TensorFlow, support for Windows, and a report with history. Nothing has run
        on an AMD GPU yet.
    fragments:
      - command-and-places.yml
      - lean-run.yml
      - programs-and-places.yml
      - published-sdks.yml
      - python.yml
      - speed-budget.yml
      - summary.yml
      - terminal-and-report.yml
      - windows.yml
    modules:
      - description: Sum up a rescued failure for the report
        name: keep_failure
        namespace: ''
      - description: Install into a Python environment so that a failure leaves it
          as it was
        name: python_environment
        namespace: ''
      - description: Put a folder in place on a Windows host, or take it away
        name: windows_folder
        namespace: ''
      - description: Read what the controller needs to judge a Windows host
        name: windows_read
        namespace: ''
    plugins:
      lookup:
        - description: Whether a task of the roles is to become root
          name: become
          namespace: null
        - description: The pattern for all hosts, or an error if there are none
          name: hosts
          namespace: null
    release_date: '2026-12-29'
