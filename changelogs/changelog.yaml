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
  1.3.0:
    changes:
      breaking_changes:
        - All roles - a null variable (``None``, ``null``, ``~``, or nothing in YAML)
          is refused where its default does something, since ``rocm_sdk_source=None``
          installed ROCm. Give it a value, or leave it out. A time limit of 0 or less
          is refused too.
        - All roles, and tensile_library - on a busy host, a step that takes something
          away is deferred, and the host fails with the verdict ``deferred``. A host
          is busy while Slurm has a job on it, or a process outside ``rocm_runtime_services``
          has ``/dev/kfd`` open. List your GPU services there. For the old behaviour,
          set ``rocm_when_busy=proceed`` (``when_busy`` for the module).
        - The collection declares ``community.general``, so ``ansible-galaxy`` asks
          Galaxy for it. Without the internet, install that first, or add ``--no-deps``.
          Only hosts with zypper or pacman need it.
        - The playbooks - a host whose ROCm is not ``rocm_sdk_version`` gets the finding
          ``rocm_version_differs``, and is no longer ``ready``. Upgrade it, or correct
          the variable.
        - gpulab-rocm - after an upgrade to another rocBLAS release, ``refresh`` removes
          a pack's folder, and any folder that it cannot make again, since rocBLAS
          would prefer the old kernels. Name a pack for the new release, and run ``gpulab.rocm.site``.
        - gpulab-rocm doctor - a path that does not exist is a usage error, with status
          64, and no longer the verdict ``degraded``. Test for the path first where
          a script may give a missing one.
        - gpulab-rocm try - a run that meets a hang or a reset and then its timeout
          is ``failed``, though it used the GPU. Nothing has to be changed.
        - rocm_driver - the role no longer removes a mask or a memory limit that 1.2.0
          or earlier set, unless it has first run once with the variables that set
          it. To remove one, run it with ``rocm_driver_state=absent``.
        - rocm_driver, ppfeaturemask, ttm_limit - a setting that does not reach the
          next boot fails the host, where it gave a warning or nothing. The message
          names the image to rebuild or the line to change. Where someone's value
          is on the command line of Proxmox, Pop!_OS, ostree or a unified image, ``rocm_driver_replace=true``
          lets the role replace it.
        - rocm_facts - ``gpus[].name`` is the name on the box, such as Radeon RX 6700
          XT, where the host's ``amdgpu.ids`` or ``pci.ids`` has it. A query that
          compares it with a chip's name, such as Navi 22, should read ``gpus[].chip``.
        - rocm_facts - a recorded card that is gone makes the host ``blocked`` (``gpu_missing``),
          where it was ``no_gpu`` or ``ready``. List a card that you took out in ``rocm_ignore_gpus``.
        - rocm_facts - an option that is in a boot loader's settings and not yet in
          its entry is no longer ``configured``, and gives ``boot_option_not_applied``.
          Run the command that the finding names, such as ``update-grub``.
        - rocm_facts - the cards' health counts in the verdict. A card that hung and
          did not recover blocks the host, and heat, a narrow link, a reset or a listed
          unit that has failed or awaits its restart degrades it. List what you accept,
          such as ``gpu_link_narrow``, in ``rocm_ignore_findings``.
        - rocm_facts - two ONNX Runtimes or two CuPys raise ``workload_packages_overlap``,
          in the place of ``workload_companion_mismatch``. Change that id in ``rocm_ignore_findings``.
        - rocm_facts - with ``gather_subset``, what was not gathered is null, not
          an empty list. Gather the subset that you read, or add ``| default([], true)``.
        - rocm_facts, binary_info - for software whose files do not tell whether it
          uses a GPU, ``platform`` and ``runs`` are null, not ``cpu`` and false, and
          the note ``workload_not_known`` leaves the verdict alone. Have such a program
          tried, in ``rocm_smoke_test_programs``.
        - rocm_python - a mirror with a login or a secret path is reached with root's
          proxy and certificates, not with the owner's. Move such settings to ``/etc/pip.conf``,
          the system's certificates or the play's ``environment``. ``trusted-host``
          and ``client-cert`` do not apply to it.
        - rocm_python - a path below a folder that a group can write is refused, unless
          the group can write the environment's folder too. Run ``chmod +t`` on the
          shared folder, or make the environment's folder first and share it.
        - rocm_python - a root-owned environment is refused if other accounts can
          alter what it loads. Close it to them, or give it to an account and name
          that as ``owner``.
        - rocm_python - each host lists itself in an environment that the role made
          or that lies on a network file system, which shows as one change. Run ``gpulab.rocm.site``
          on all hosts that share a home before you use ``absent`` on one of them.
        - rocm_python - findings do not name a mirror whose path looks like a token.
          End the URL with ``?public`` if the path is no secret, and with ``?secret``
          if it is a secret that reads like words.
        - rocm_python - in an environment that hosts share, a package is replaced
          only while all of them are idle. Run those hosts in one batch, or set ``rocm_when_busy=proceed``.
        - rocm_python - it no longer asks the index for sizes beforehand. It stops
          an install that would leave less than 1 GiB of the disk. Nothing has to
          be changed.
        - rocm_runtime - a container is refused if one CDI device's override would
          reach another device's unlike GPU. Ask for ``gpulab.rocm/gpu=all``, or only
          for ``-plain`` devices.
        - rocm_runtime - a listed account's own override or choice of GPUs, or a match
          in its home for a pattern in ``rocm_workloads``, no longer holds the override
          back for others. The next run sets it on such hosts. Set ``rocm_runtime_override``
          to ``never`` to keep them without.
        - rocm_runtime - a program in ``rocm_tensile_workloads`` holds the first override
          back as one in ``rocm_workloads`` does. Name the value in ``rocm_runtime_override``
          to have it all the same.
        - rocm_runtime - an integrated GPU that is not for compute is hidden where
          rocBLAS cannot use it in one process with the discrete card, as on Debian
          13. Set ``rocm_use_integrated`` to keep using it.
        - rocm_runtime - before the first override, or before it first hides a GPU,
          the role looks for programs that this would break, in running processes,
          shared folders and homes. One that is everyone's holds it back for the host,
          and any other, or a home that cannot be searched, for its account, through
          three lines in PAM's session stack. Hosts that have the override keep it
          and are not searched. To give a new host's override to everyone as before,
          name it in ``rocm_runtime_override``.
        - rocm_runtime - beside an override, logins, units and jobs get ``HIPCC_COMPILE_FLAGS_APPEND``,
          ``HIPCC_LINK_FLAGS_APPEND`` and ``HIPFLAGS``, and CMake a file beside ``hip-config.cmake``,
          so that what is built for the card runs. Run ``gpulab.rocm.site``, log in
          again, and configure CMake's build folders anew.
        - rocm_runtime - in a Slurm cluster of several nodes, logins get no new override
          until ``TaskProlog`` is set, since jobs took it to other nodes' GPUs. Follow
          ``slurm_prolog_missing``, and run ``gpulab.rocm.site`` again.
        - rocm_runtime - on Debian 13 and Ubuntu 24.04, whose runtime needs no override,
          CDI devices and ``gpus[].container`` now have the one that AMD's images
          need. Use a ``-plain`` device for a container that must have none.
        - rocm_sdk - on Fedora it installs ``libdnf5-plugin-actions``, so that dnf5
          refreshes the added Tensile files.
        - rocm_sdk, rocm_driver - a ``rocm_sdk_mirror`` whose path may hold a token,
          such as any word that mirrors do not commonly use, is refused. Give the
          token as a login (``TOKEN@``), or end the URL with ``?public`` if the path
          is no secret.
        - rocm_sdk, uninstall - an install that another one links into is not removed,
          and the host is refused. Put files in the place of the links that the message
          names.
        - rocm_smoke_test - PyTorch also gets a convolution, a sort, attention and
          a Triton kernel, and the JAX and TensorFlow of ``rocm_python_environments``
          are tried too, so a host that passed may fail. ``gpulab-rocm try --search
          ENVIRONMENT`` looks for a cure, which ``rocm_runtime_variables`` applies.
          The module's ``pytorch_source``, which its action plugin set, is gone; take
          it out of any task that gives it.
        - rocm_smoke_test - an environment in ``rocm_smoke_test_pytorch`` that one
          other account can alter is run as that account, which needs access to the
          GPUs. For one that a group shares, set ``rocm_smoke_test_user`` to a member.
        - rocm_smoke_test, smoke_test - ``passed`` is always there, and true only
          after a test that ran and reached the required result. It is false in check
          mode, with nothing to test, with a busy GPU and with ``state=absent``. Where
          a playbook fails on ``not result.passed`` and should go on in those cases,
          test ``result.fell_short`` instead. The same holds for queries of ``smoke.passed``
          in ``report.json``.
        - rocm_tensile - gfx803 gets the generic kernels by default, since its tuned
          SGEMM is reported to give NaN. A host whose last smoke test was ``correct``
          with the tuned ones keeps them. For that, leave ``report.json`` in ``rocm_report_dir``
          for the first run after the upgrade. To keep them on any other host, set
          ``rocm_tensile_tuned`` to ``[gfx803]``.
        - rocm_tensile - on a host with unlike GPUs, retargeted files hold generic
          kernels only, and on Debian 13 each of those GPUs gets such a folder. A
          process that used both cards failed, or computed nothing and reported success.
          Run ``gpulab.rocm.site`` once. If each process sees one kind of GPU, list
          the targets in ``rocm_tensile_tuned`` to keep their speed.
        - rocm_tensile, tensile_library - a folder inside a Python package is listed
          in the package's ``RECORD``, so that pip does not leave it for the next
          version. For the folders that are there already, run once with ``rocm_tensile_verify=true``.
        - site, uninstall - each role has one tag, its name. The short tags were never
          documented, and select or skip nothing now. Write ``--tags rocm_sdk`` for
          ``--tags sdk``, and likewise for ``--skip-tags``.
        - site, uninstall - with ``rocm_serial``, a batch in which no host succeeds
          and one fails stops the later batches, whose hosts get the verdict ``left``.
          To go on regardless, set ``rocm_max_failures=100%``.
      bugfixes:
        - A word in a path no longer makes a program count as llama.cpp, or a unit
          as one that starts a known program.
        - All roles - ``no`` means the same in an INI inventory as in YAML. A misspelt
          finding id or an unknown release gets a warning.
        - An add-on such as cupy-xarray no longer counts as a second build of CuPy.
        - Messages no longer print ``None``.
        - The environments of a conda root are judged wherever the root lies. A Python
          is judged by its own environment alone, and conda run and source bin/activate
          NAME are followed.
        - The next command after ``doctor`` no longer depends on the words of a fix.
          A path with ``rocm_`` in it was taken for a variable to set.
        - The options of shells, env, timeout and the other wrappers are parsed, so
          that bash -o pipefail start.sh and bash start.sh -c 4096 lead to the right
          program. A variable that is given to one command of a script no longer counts
          for the next.
        - doctor - a host whose smoke test failed is no longer called ready before
          a test has passed.
        - doctor - no longer advises setting up hosts that are set up.
        - gpulab-rocm - ``refresh`` follows to a new rocBLAS while the old one is
          still installed. After the upgrade from Debian 13, it adds the files for
          a card whose sibling's code the runtime no longer runs.
        - gpulab-rocm - a closed or full standard output, or an internal error, gives
          one line and exit status 70 (125 for ``run``), never a verdict.
        - gpulab-rocm refresh - it waits 5 seconds in all for a run that holds the
          lock, not 30 for each folder.
        - gpulab-rocm run - before ROCm 6.3, of two cards with equal memory it takes
          the one that the host chose.
        - gpulab-rocm run no longer breaks a program whose wrapper sets ROCBLAS_TENSILE_LIBPATH.
          It reads a launch as doctor does.
        - rocm_driver - a DKMS driver that is known not to build for the host's kernels
          is passed over or refused. A failed or killed install is undone, so that
          apt works and the earlier driver loads.
        - rocm_driver - a host is never rebooted twice for one change. One whose driver
          still lacks it fails, with ``reboot_did_not_help``.
        - rocm_driver - a newer GCC that dkms brings, as on Ubuntu 22.04, gets its
          C++ headers in the same run.
        - rocm_driver - on EL 8 the DKMS driver comes from ``el/8`` from 30.10.2 on.
          On CentOS Stream 9, for which AMD has none, it is refused.
        - rocm_driver - on RHEL 8.5 and later, and with AMD's DKMS driver on a kernel
          before 5.12, switching one feature no longer turns GFX DCS on. The next
          run corrects the mask, and a reboot is then due.
        - rocm_driver - the Secure Boot check and its fix use the key in dkms's settings,
          and a conflict with dracut is named before any change.
        - rocm_driver - the mask reaches Manjaro's images, unified images, a running
          ``linux-lts``, an older default kernel and rpm-ostree. The next run rebuilds
          an image that an earlier release left as it was.
        - rocm_driver - the role keeps what a ``ppfeaturemask`` or ``ttm_limit`` task
          set, and adds its own bits to that.
        - rocm_facts - JAX and TensorFlow are judged by their own lists of targets
          (``workload_refuses_gpu``), CuPy by each module's code (``workload_part_has_no_code``),
          and OpenMM by its plugins. A MIOpen without Winograd kernels, as Debian's
          is, gives ``miopen_incomplete``.
        - rocm_facts - ``--group-add`` is advised only in a container whose devices
          have a group of its host.
        - rocm_facts - ``gpus[].container.environment`` follows ``rocm_runtime_override``,
          as the CDI devices do.
        - rocm_facts - a Slurm list with an empty range, such as ``n[1-999999999][2-1]``,
          is no longer walked to its end.
        - rocm_facts - a fix names only what ``site`` would carry out on that host,
          and never an edit to one of the collection's files or a rebuild of a wheel.
          On NixOS it points to the system's configuration.
        - rocm_facts - a host is no longer blocked by ``rocm_not_installed`` while
          homes were not searched, by a display card too old for any ROCm, by an enterprise
          kernel's number, or by an SDK that its container does without.
        - rocm_facts - a library is known by its soname too, so torchvision finds
          the HIP in torch's wheel. ``hipblaslt_missing`` is a note if no listed program
          loads hipBLASLt.
        - rocm_facts - a long line in ``pyvenv.cfg`` no longer holds the facts up.
        - rocm_facts - a network or FUSE mount that does not answer no longer holds
          up the facts, a run or the package hook. After 10 seconds, what lies on
          it is reported as not known.
        - rocm_facts - a program is no longer said to fail where its Tensile master
          could not be read. The answer is not known.
        - rocm_facts - a sibling's Tensile master or set that was linked or copied
          under a card's name is ``foreign``, and ``tuned`` says whether the card
          is offered the tuned kernels. The finding names the stray file, and ``gpulab.rocm.site``
          adds its files without touching it.
        - rocm_facts - a venv whose ``pyvenv.cfg`` lacks ``include-system-site-packages``
          sees the system's packages, as it does for Python.
        - rocm_facts - an ``RPATH`` of more than 8 KiB is read in full, and so are
          all of a conda environment's ``activate.d`` scripts.
        - rocm_facts - an account or a caller that chooses a release by ``ROCM_PATH``
          draws no fix that would take that release, or the host's, from someone else.
        - rocm_facts - an environment is judged with its launcher's override and with
          conda's stored variables. After ``module load`` the answer is not known.
        - rocm_facts - an install that another one links into is no longer called
          a leftover, and a path that cannot be read is no longer called gone.
        - rocm_facts - the libraries that another build of a framework would bring
          share one finding and one ``pip install`` line.
        - rocm_facts - the next boot's options come from the default entry of the
          loader that is in use, under GRUB, systemd-boot, kernelstub, Limine, Proxmox,
          ostree and unified images. ``driver.boot.loader`` is null where that is
          not known.
        - rocm_facts - the time is linear in ``users``. Up to 128 GPU processes are
          judged, and more raise a finding. A limit is no longer reported as damage
          or as a lack of root.
        - rocm_facts - units, profiles and files of variables are read as systemd,
          pam_env and the shell read them. A line that is not followed is named, and
          leaves its programs not known (``probe_failed``, ``service_not_known``).
          The running systemd is asked about units that bear on the GPU.
        - rocm_facts - whether a process is ``xnack+`` follows the GPUs and amdgpu's
          ``noretry``, so a gfx90c is no longer taken for ``xnack-``.
        - rocm_facts - without root in a container, ``/proc/1/environ`` is reported
          only if it may hold a GPU variable.
        - rocm_facts, rocm_runtime - Ollama 0.30 and later is judged by its own rules
          for integrated GPUs, Vulkan, Tensile files, the override and ``OLLAMA_LLM_LIBRARY``
          (``workload_drops_gpu``). A listed unit gets ``OLLAMA_IGPU_ENABLE=1`` where
          it needs that.
        - rocm_python - JAX and TensorFlow are installed for a sibling that they accept,
          or the card is refused before the download. So it is with the ``pip`` lines
          in findings.
        - rocm_python - a broken link or tag on an index's page is passed over, and
          no longer raises.
        - rocm_python - a failed replacement no longer changes a package that is a
          link to other storage, or a ``setup.py develop`` install, and replacing
          the latter needs ``rocm_python_replace``.
        - rocm_python - a package with a dot in its name, such as ``ruamel.yaml``,
          no longer counts as missing.
        - rocm_python - an install keeps the groups, modes and ACLs of ``site-packages``,
          gives them to the new files, and keeps what is saved there meanwhile.
        - rocm_python - hosts that share an environment wait for each other, also
          without shared locks, and keep the code of each other's cards. ``absent``
          deletes it only when the last of them gives it up.
        - rocm_python - pip 22.3 to 23.1, as on Debian 12, is updated first. uv's
          settings no longer beat a build's index, and a uv project that would undo
          the install is named. The environment's own ``pip.conf`` is read.
        - rocm_python - pip ends with a run that is killed.
        - rocm_report - a failed task comes with a fix, and the error of a host that
          is down is printed once.
        - rocm_report - a run under sudo leaves the report's folder to the caller,
          and a folder that an earlier one left to root no longer fails the run.
        - rocm_report - a stored list of another type, such as text, is no longer
          read letter by letter.
        - rocm_report - all text on the page has a contrast of at least 4.5, in light
          and in dark.
        - rocm_report - no part of a cell in ``report.csv`` is a formula, also where
          a spreadsheet splits it at a semicolon or a space.
        - rocm_report - the page sorts each column by its values, prints all rows
          and fixes, fits a phone, and shows after Back the filter that it applies.
        - rocm_report - the page's Tensile table goes by the target that a card runs
          as, so a host that works through the override is not shown as missing files.
        - rocm_report, doctor - where ``rocm_become`` is not set, the facts are gathered
          as root if the play or ``--become`` says so.
        - rocm_runtime - Slurm's prolog and ``gres.conf`` lines stay, with a warning,
          where Slurm's configuration cannot be found or read. It is also looked for
          where slurmd is told of it.
        - rocm_runtime - Slurm's prolog no longer sends two jobs to one GPU. It changes
          a job's numbers only where every device is accounted for. Slurm's files
          are read as Slurm reads them, or a line is named as not known.
        - rocm_runtime - ``GPU_TARGETS`` also names the target that an account's own
          override gives its login shells, and ``gpulab-rocm run`` and ``env`` correct
          it with the override.
        - rocm_runtime - a diff no longer shows the description of a file as its content.
        - rocm_runtime - a slow ``refresh`` outlives zypper's plugin. On Windows,
          a folder that a virus scanner holds is waited for.
        - rocm_runtime - the CDI spec is one that Docker from a snap can read too.
        - rocm_runtime - with only ``rocm_runtime_groups`` listed, the account that
          Ansible connects as is not judged, and does not join the devices' groups.
          One that has joined stays, unless ``rocm_runtime_exclusive`` is set.
        - rocm_sdk - AMD's links in ``/usr/bin``, such as ``hipcc``, follow ``/opt/rocm``
          to a release that is not the newest.
        - rocm_sdk - ROCm before 7 gets AMD's libdrm from the driver's repository
          where it needs that.
        - rocm_sdk - ``apt autoremove`` finds ``g++`` and the other general packages
          that the role brings, once the SDK is removed. One that someone else installs
          or marks stays.
        - rocm_sdk - ``rocm_sdk_remove_others`` removes the other releases after the
          new one is installed, not before.
        - rocm_sdk - a migration's removal and install are one step on the host, which
          goes on if the connection is lost.
        - rocm_sdk - local packages stay held on a host whose card is missing, and
          a dnf without versionlock is refused before they are installed.
        - rocm_sdk - pointing ``/opt/rocm`` elsewhere runs ``ldconfig``. The loader's
          cache kept the earlier release's names.
        - rocm_sdk - someone else's hold is named before any change, and is never
          released. It used to stop ``uninstall`` halfway.
        - rocm_sdk - the rocBLAS targets of Fedora 41 to 44 and of Ubuntu 26.04 are
          corrected.
        - rocm_sdk, rocm_driver - apt keeps working where someone else lists AMD's
          repository by another scheme or key, and a run repairs a host that has both.
          A disabled source of apt, dnf or zypper no longer counts as present.
        - rocm_sdk, rocm_driver - they call dnf itself, since Ansible's dnf module
          is reported not to run on RHEL 8.
        - rocm_tensile - on Debian 13, a folder of generic kernels made SGEMM compute
          nothing in a process that also used another kind of GPU. The next run makes
          such folders again.
        - rocm_tensile - the role keeps the generic kernels that a ``tensile_library``
          task has put in, once that task has run under this release.
        - roles - the facts that they leave still cover the ``users``, ``workloads``
          and other things that the play asked ``rocm_facts`` about. The roles act
          on none of those.
        - uninstall - a host that is down no longer stops the later batches.
        - uninstall - the report and the metrics show the host as ``uninstalled``,
          and no longer keep its last verdict.
        - uninstall - what an account has put into its own Tensile folder, environment
          or smoke test folder costs a warning, and no longer stops the host.
      major_changes:
        - A passing smoke test, and a passing ``gpulab-rocm try``, record the kernel,
          firmware, driver, packages, GPU variables and programs' versions. A failed
          smoke test, ``try`` or ``explain`` ends with what has changed and how to
          go back. The facts gain ``last_passed`` and ``recent_changes``.
        - The playbook ``gpulab.rocm.upgrade`` moves a fleet to another ROCm. A canary
          goes first for each kind of host, and a host that fails goes back where
          releases stand side by side. See docs/running-a-lab.md.
        - gpulab-rocm - ``explain`` gives this host's cause for pasted error output.
        - gpulab-rocm - ``try`` runs any program, or checked jobs in a Python environment,
          and says whether that used the GPU, which one, and if not, why. ``try --search``
          looks for the variables that cure it.
        - gpulab-rocm status - shows each card's sensors, link, holders, incidents
          and last smoke test, as text, JSON or Prometheus metrics. docs/monitoring.md
          has recipes for node_exporter and for Slurm's health check.
        - rocm_facts - ``incidents[]`` has the hangs, resets, page faults and lost
          cards in the kernel's log, and ``gpus[]`` gains ``health``, ``holders``
          and ``last_test``. docs/health.md lists their findings.
      minor_changes:
        - A converged ``site`` and ad-hoc facts are quicker, since their modules run
          from the archive of ``gpulab-rocm``.
        - An exception in one rule or probe becomes an ``internal_error`` finding,
          and the host keeps its other facts. ``not_known`` lists the lost keys, and
          no role changes such a host.
        - Each finding says who acts on its fix, and with which command, in ``fix_by``
          and ``fix_command``.
        - The facts name a known program in workloads[].programs[].known_as.
        - The reference lists only the modules that are meant for your own tasks.
        - The roles call the collection's modules by their own names, so callbacks,
          AWX and ``--syntax-check`` see them.
        - The terminal, the page, ``report.json``, the facts and ``doctor`` tell tried
          from predicted, and a trial of the smoke test overrules a prediction. See
          ``basis``, ``trials`` and the finding ``trial_failed``.
        - gpulab-rocm - ``--version`` prints the collection's version, and ``run``
          warns of a login that may not open the devices.
        - gpulab-rocm - ``explain`` and ``try`` name the kernel's incidents of that
          time, and ``explain`` reads the kernel's own lines. ``try --search`` stops
          at a card that is hung or gone.
        - gpulab-rocm doctor - a Python script is judged with the caller's Python.
        - playbooks - ``rocm_hosts`` is the pattern that they run on, ``all`` by default.
          It can be given with ``-e``, in the ``vars`` of ``import_playbook``, or
          in the inventory. An empty or mistyped one is refused.
        - rocm_driver - ``rocm_driver_options`` sets other options of amdgpu, such
          as ``runpm`` or ``lockup_timeout``, as the mask is set.
        - rocm_driver - for a newer SDK, the role upgrades a DKMS driver that it installed,
          together with its repository.
        - rocm_facts - ``driver.options`` gives the live and configured value of amdgpu's
          options, and ``driver_option_pending`` names one that awaits a reboot.
        - rocm_facts - ``findings[].follows_from`` names the finding whose fix clears
          this one too. ``doctor``, as a playbook and as a command, prints such a
          cause once, with a command that works as printed.
        - rocm_facts - ``loader_path_stale`` covers ``LLVM_PATH`` and the other variables
          of ROCm and of compilers. The findings ``variable_ignored``, ``install_link_broken``,
          ``tensile_borrowed`` and ``boot_loader_not_known`` are new.
        - rocm_facts - rootless containers, images for CUDA, LM Studio's engines,
          llama.cpp's ``llama``, and a HIP that is named by its full path are recognised.
        - rocm_facts - the finding ``build_targets_mismatch`` tells when ``GPU_TARGETS``
          does not name what a login runs as.
        - rocm_facts - the findings ``tuned_kernels_suspect`` and ``unlike_gpus_clash``
          are new. The second replaces a warning of ``tensile_library``.
        - rocm_facts - the findings ``workload_packages_overlap``, ``workload_tool_missing``,
          ``workload_switch_unset`` and ``workload_spreads`` are new.
        - rocm_facts - the new option ``slurm_wanted``, which ``rocm_runtime_slurm``
          sets, turns off the advice on setting Slurm up.
        - rocm_facts - with nothing listed, the Python environments that units start,
          and those below ``/opt`` and ``/srv``, are judged. ``gpulab-rocm doctor``
          searches the caller's home.
        - rocm_facts, binary_info - the action group ``gpulab.rocm.facts`` sets their
          common options in ``module_defaults``.
        - rocm_facts, smoke_test, runtime_environment, ppfeaturemask, ttm_limit -
          these run from the host's ``gpulab-rocm`` where that is the same release
          and only root can alter it. Any other host gets their code as one archive,
          and keeps nothing. Callbacks see the same tasks and results; ``-vvv`` and
          the host's syslog name ``gpulab.rocm.from_archive``.
        - rocm_python - the packages for another card are added to AMD's build in
          an environment that the role made or that is shared, with no need for ``rocm_python_replace``.
        - rocm_report - ``report.prom`` has the ROCm, kernel and driver versions,
          the number of GPUs, and GFLOP/s. A card that is gone keeps its row.
        - rocm_report - it says how a failing host differs from a passing one with
          the same card. ``report.json`` gains ``comparisons``.
        - rocm_report - leaves a summary under the key ``rocm_report``, as ``set_stats``
          does, which ansible-runner and AWX keep as the job's artifacts.
        - rocm_report - on the page, each host opens to its findings and fixes, installs,
          links, Tensile files and programs, and has an address of its own.
        - rocm_report - the page searches every finding. Words are now searched as
          one phrase, and commas separate phrases.
        - rocm_report - the table gives the top finding in words.
        - rocm_runtime - ``rocm_runtime_variables`` gives more variables to logins,
          units, Slurm jobs, containers and ``gpulab-rocm run``.
        - rocm_runtime - plain ``dpkg`` calls ``gpulab-rocm refresh`` too.
        - rocm_runtime - the Slurm lines, and ``slurm_gres_missing``, give ``Features=``
          for the node's gfx targets.
        - rocm_runtime - where Lmod or Environment Modules is installed, each install
          in ``/opt`` gets a module ``rocm/VERSION`` (``rocm_runtime_modules``), which
          also sets or unsets the override.
        - rocm_sdk - Nobara, Ultramarine, LMDE, Devuan, Kali, Artix and Tumbleweed
          are offered ROCm. A read-only image, such as rpm-ostree's, is refused with
          the reason.
        - rocm_sdk - ``rocm_sdk_extra_versions`` keeps more of AMD's releases beside
          the main one. Each gets Tensile files and the smoke test, and ``rocm_sdk_remove_others``
          and ``upgrade`` spare them.
        - rocm_sdk - ``rocm_sdk_hold`` holds ROCm's packages and a DKMS driver with
          apt, dnf and zypper.
        - rocm_sdk - a host that has no package lists yet is told so, and no longer
          that the repository lacks the packages.
        - rocm_sdk, rocm_driver, rocm_python, rocm_tensile, rocm_runtime - in a play
          of your own, each ends with one line on what is left to do, and the role
          that does it.
        - rocm_smoke_test - ``rocm_smoke_test_programs`` tries the lab's own commands,
          each as its account. One that does not use the GPU fails the host.
        - rocm_smoke_test - the host keeps each GPU's speed. A card at less than half
          its usual speed, or much slower than like cards in the fleet, is named,
          and ``rocm_smoke_test_accept_speed`` accepts a new speed. A skipped test
          is shown with its reason.
        - roles - ``ansible-doc`` has examples for each, and describes the keys of
          ``rocm_facts``.
        - site - ``--check`` leaves out the tasks that it would only skip.
        - site - ends with "log in again" where it has changed the groups or the variables
          of logins.
        - smoke_test - the new option ``groups``, which ``rocm_runtime_groups`` sets,
          opens the devices with only each group's id.
        - uninstall - ends with what it removed and what it kept, and names ``-K``
          where sudo needs a password.
      release_summary: A security release, with safer defaults, that can also try
        a program and explain its error. Users of 1.2.0 should read the security fixes,
        which say what to check, and the breaking changes, which give each upgrade
        step.
      security_fixes:
        - rocm_facts - a fix no longer asks you to list a path that the inventory
          would misread. Braces in a folder's name became a template on the controller.
          Check ``rocm_tensile_workloads`` for paths that you copied from a fix.
        - rocm_facts - an account's files, programs and processes can no longer hold
          up the facts or make them megabytes long with long variables, long search
          paths, wildcards or a conda root that links to itself. Past a limit, a program's
          answer is not known. See "Limits on input" in docs/facts.md.
        - rocm_facts - commands in fixes quote every value. A folder named like ``p$(touch
          x)`` ran its command for whoever pasted the ``patchelf``, ``ln``, ``flatpak``
          or ``snap`` line. Check such lines from older reports before you paste them.
        - rocm_python - in 1.2.0, a link to another account's environment made the
          role install there, add Tensile files, or with ``rocm_python_state=absent``
          delete it. Check that no listed path is, or lies behind, such a link.
        - rocm_python - in 1.2.0, an account that could alter a path in ``rocm_python_environments``
          could become root. A link there made root give away an empty folder, or
          make one, anywhere on the host. If you listed a path in a home or a shared
          folder, run ``find /etc /usr /opt /boot /root /var/lib /var/spool -type
          d -user OWNER`` and look for folders that hold a ``pyvenv.cfg`` or that
          their owner should not have. Treat a host that has one as compromised.
        - rocm_python - in 1.2.0, root ran a root-owned environment whose files other
          accounts could write. For each such environment, run ``find PATH ! -type
          l ! -name .lock ( ! -user root -o -perm /022 )``, with the brackets quoted,
          and ``getfacl -Rs PATH``. If either lists something and the role has installed
          there, that account's code may have run as root.
        - rocm_python - the login of ``rocm_python_mirror`` no longer reaches an environment's
          owner, who could read it during a run and after a killed one. Change that
          password or token if an ordinary account owns one of your environments.
        - rocm_python, rocm_sdk, rocm_driver - a token in a mirror's path was printed,
          and every account on a host could read it in ``state.json``, the package
          sources and the list of processes. Change it, and clear it from logs, fact
          caches and copies of reports. The next ``gpulab.rocm.site`` cleans the host's
          record and the report.
        - rocm_python, rocm_tensile - a role that is used alone no longer quotes a
          pack or an environment of the wrong shape, and the modules no longer repeat
          the login of ``python_mirror`` with ``-vvv``. Nor is the end of a pack's
          URL shown where it is a token. Change a secret that such output has shown.
        - rocm_smoke_test - an environment's code is no longer run as the test's account
          where another account can alter it, and root no longer builds with headers
          that others can alter.
        - rocm_tensile - in 1.2.0, a copy of our Tensile folder in a program that
          was only found entered the record, and uninstall deleted it. Remove the
          entries under ``tensile`` in ``/var/lib/gpulab-rocm/state.json`` that you
          never listed.
    fragments:
      - command.yml
      - defaults.yml
      - endings.yml
      - extras.yml
      - fixes.yml
      - layout.yml
      - modules.yml
      - override.yml
      - page.yml
      - parsers.yml
      - plays.yml
      - programs.yml
      - rights.yml
      - rules.yml
      - secrets.yml
      - speed.yml
      - tensile.yml
    modules:
      - description: Set amdgpu's options besides ppfeaturemask
        name: driver_options
        namespace: ''
      - description: Run one of the collection's modules from the archive of :literal:`gpulab\-rocm`
        name: from_archive
        namespace: ''
      - description: The action plugin of the modules that have none of their own
        name: module_call
        namespace: ''
      - description: Remember what a reboot is for, so that none is made twice for
          one change
        name: reboot_record
        namespace: ''
      - description: Defer a step of Ansible's own while a job runs on the host
        name: require_idle
        namespace: ''
      - description: Install AMD's DKMS driver, or go back to the driver that was
          there
        name: sdk_driver
        namespace: ''
      - description: Remove ROCm packages and install others, in one step that outlives
          the connection
        name: sdk_migrate
        namespace: ''
      - description: Ask what an upgrade could bring, and record what it goes back
          to
        name: sdk_upgrade
        namespace: ''
    release_date: '2026-12-31'
