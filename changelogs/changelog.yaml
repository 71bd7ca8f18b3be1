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
        - Command - ``doctor`` exits 64 for a path that does not exist, where it said
          ``degraded``. Test for the path first in scripts.
        - Containers - a container is refused if one CDI device's override would reach
          another device's unlike GPU. Ask for ``gpulab.rocm/gpu=all``, or only for
          ``-plain`` devices.
        - Containers - on Debian 13 and Ubuntu 24.04, CDI devices and ``gpus[].container``
          now have the override that AMD's images need. Use a ``-plain`` device for
          a container that must have none.
        - Driver - a mask or a memory limit that 1.2.0 or earlier set is no longer
          removed, unless the role has first run once with the variables that set
          it. To remove one, use ``rocm_driver_state=absent``.
        - Driver - a setting that does not reach the next boot fails the host, also
          in ``ppfeaturemask`` and ``ttm_limit``. The message names the image to rebuild
          or the line to change. ``rocm_driver_replace=true`` lets the role replace
          someone's value under Proxmox, Pop!_OS, ostree or a unified image.
        - Driver - an option that is in a boot loader's settings and not yet in its
          entry is no longer ``configured``. Run the command that ``boot_option_not_applied``
          names, such as ``update-grub``.
        - Facts - ``gpus[].name`` is the name on the box, such as Radeon RX 6700 XT.
          For the chip's name, read ``gpus[].chip``.
        - Facts - two ONNX Runtimes or two CuPys raise ``workload_packages_overlap``,
          not ``workload_companion_mismatch``. Change that id in ``rocm_ignore_findings``.
        - Facts - where a program's files do not tell whether it uses a GPU, ``platform``
          and ``runs`` are null, not ``cpu`` and false. List it in ``rocm_smoke_test_programs``
          to have it tried.
        - Facts - with ``gather_subset``, what was not gathered is null, not an empty
          list. Gather the subset that you read, or add ``| default([], true)``.
        - Installing - the collection declares ``community.general``, so ``ansible-galaxy``
          asks Galaxy for it. Without the internet, install that first, or add ``--no-deps``.
          Only zypper and pacman hosts need it.
        - Mirrors - a Python mirror with a login or a secret path is reached with
          root's proxy and certificates, not the owner's. Move such settings to ``/etc/pip.conf``,
          the system's certificates or the play's ``environment``. ``trusted-host``
          and ``client-cert`` do not apply to it.
        - Mirrors - a path that may hold a token, such as any word that mirrors do
          not commonly use, is refused in ``rocm_sdk_mirror`` and hidden in ``rocm_python_mirror``.
          Give the token as a login (``TOKEN@``), or end the URL with ``?public``
          if it is no secret. End it with ``?secret`` if it is a secret that reads
          like words.
        - Override - an integrated GPU that is not for compute is hidden where rocBLAS
          cannot use it beside the discrete card, as on Debian 13. Set ``rocm_use_integrated``
          to keep it.
        - Override - before the first override or hidden GPU, the role looks for programs
          that this would break, also in ``rocm_tensile_workloads``. It then holds
          the change back for that account, through three lines in PAM's session stack,
          or for the host if the program is everyone's. Hosts that have the override
          keep it. To give it to everyone as before, name it in ``rocm_runtime_override``.
        - Override - builds get the sibling's code too, through ``HIPCC_COMPILE_FLAGS_APPEND``,
          ``HIPCC_LINK_FLAGS_APPEND``, ``HIPFLAGS`` and a CMake file. Run ``site``,
          log in again, and configure CMake's build folders anew.
        - Override - in a Slurm cluster of several nodes, logins get no new override
          until ``TaskProlog`` is set. Follow ``slurm_prolog_missing``, and run ``site``
          again.
        - Override - one account's own override, choice of GPUs or programs no longer
          hold the override back for others, so the next run sets it on such hosts.
          Set ``rocm_runtime_override=never`` to keep them without.
        - Playbooks - a null variable (``None``, ``null``, ``~`` or nothing) is refused
          where its default does something, and so is a time limit of 0 or less. Give
          it a value, or leave it out.
        - Playbooks - each role has one tag, its name. Write ``--tags rocm_sdk`` for
          ``--tags sdk``, and likewise for ``--skip-tags``.
        - Playbooks - on a busy host, a step that takes something away waits, and
          the host fails as ``deferred``. A host is busy while it has a Slurm job,
          or a process outside ``rocm_runtime_services`` has ``/dev/kfd`` open. List
          your GPU services there, or set ``rocm_when_busy=proceed`` (``when_busy``
          for ``tensile_library``).
        - Playbooks - with ``rocm_serial``, a batch in which no host succeeds and
          one fails stops the later ones. To go on regardless, set ``rocm_max_failures=100%``.
        - Python - a path below a folder that a group can write is refused, unless
          the group can write the environment's folder too. Run ``chmod +t`` on the
          shared folder, or make the environment's folder first and share it.
        - Python - a root-owned environment is refused if other accounts can alter
          what it loads. Close it to them, or give it to an account and name that
          as ``owner``.
        - Python - each host lists itself in an environment that the role made or
          that lies on a network file system, which shows as one change. Run ``site``
          on all hosts that share a home before you use ``absent`` on one. To replace
          a package there, run them in one batch while all are idle, or set ``rocm_when_busy=proceed``.
        - SDK - an install that another one links into is not removed, and the host
          is refused. Put files in the place of the links that the message names.
        - Smoke test - PyTorch gets more jobs, and JAX and TensorFlow are tried too,
          so a host that passed may fail. ``gpulab-rocm try --search ENVIRONMENT``
          looks for a cure, which ``rocm_runtime_variables`` applies. Take ``pytorch_source``
          out of any ``smoke_test`` task.
        - Smoke test - ``passed`` is true only after a test that ran and reached the
          required result, so not in check mode, with nothing to test, with a busy
          GPU or with ``state=absent``. To go on in those cases, test ``result.fell_short``
          instead of ``not result.passed``, also in queries of ``report.json``.
        - Smoke test - an environment in ``rocm_smoke_test_pytorch`` that one other
          account can alter is run as that account, which needs access to the GPUs.
          For one that a group shares, set ``rocm_smoke_test_user`` to a member.
        - Tensile files - a folder inside a Python package is listed in its ``RECORD``,
          so that pip removes it with the package. For existing folders, run once
          with ``rocm_tensile_verify=true``.
        - Tensile files - after an upgrade to another rocBLAS release, ``refresh``
          removes a pack's folder, and any that it cannot make again. Name a pack
          for the new release, and run ``site``.
        - Tensile files - beside an unlike GPU, added files hold generic kernels only,
          since a process that used both cards failed or computed nothing. Run ``site``
          once. If each process sees one kind of GPU, list the targets in ``rocm_tensile_tuned``
          to keep their speed.
        - Tensile files - gfx803 gets the generic kernels, since its tuned SGEMM is
          reported to give NaN. A host whose last smoke test was ``correct`` keeps
          the tuned ones, if you leave ``report.json`` in place for the first run.
          For any other, set ``rocm_tensile_tuned`` to ``[gfx803]``.
        - Verdicts - a card that hung and did not recover blocks the host. Heat, a
          narrow link, a reset, or a listed unit that has failed or awaits its restart
          degrades it. List what you accept, such as ``gpu_link_narrow``, in ``rocm_ignore_findings``.
        - Verdicts - a card that is gone blocks the host (``gpu_missing``). List a
          card that you took out in ``rocm_ignore_gpus``.
        - Verdicts - a host whose ROCm is not ``rocm_sdk_version`` is no longer ``ready``
          (``rocm_version_differs``). Upgrade it, or correct the variable.
      bugfixes:
        - Access - with only ``rocm_runtime_groups`` listed, the account that Ansible
          connects as no longer joins the devices' groups. One that has joined stays,
          unless ``rocm_runtime_exclusive`` is set.
        - Command - a closed or full output, or an internal error, gives status 70
          (125 for ``run``), never a verdict. ``run`` reads a launch as ``doctor``
          does, and takes the GPU that the host chose.
        - Driver - a DKMS driver that is known not to build is passed over or refused,
          and a failed or killed install is undone. EL 8's repository, CentOS Stream
          9, Secure Boot's key, a newer GCC and dracut are handled.
        - Driver - no host is rebooted twice for one change (``reboot_did_not_help``),
          and the role keeps what your own ``ppfeaturemask`` or ``ttm_limit`` task
          set.
        - Driver - on RHEL 8.5 and later, and with DKMS on a kernel before 5.12, switching
          one feature no longer turns GFX DCS on. The next run corrects the mask,
          and a reboot is then due.
        - Driver - the mask reaches Manjaro's images, unified images, ``linux-lts``,
          an older default kernel and rpm-ostree. The next run rebuilds an image that
          an earlier release missed. The facts read the default entry of the loader
          in use.
        - Facts - a fix names only what ``site`` would do on that host, and never
          takes away a release that someone chose with ``ROCM_PATH``.
        - Facts - a host is no longer blocked by unsearched homes, a display card
          too old for ROCm, an enterprise kernel's number, or an SDK that its container
          does without. A gfx90c is no longer taken for ``xnack-``.
        - Facts - a mount that does not answer is given up after 10 seconds. Many
          accounts, long lines and huge Slurm ranges no longer hold up a run.
        - Facts - units, profiles, Slurm's files and conda's variables are read as
          their own programs read them. What cannot be followed or read is not known,
          where it was taken as absent or failing.
        - Playbooks - ``no`` means the same in INI as in YAML, and a misspelt finding
          id gets a warning. ``doctor`` and ``rocm_report`` follow the play's ``become``,
          and the roles' facts still cover what the play asked for.
        - Playbooks - ``uninstall`` is not stopped by a host that is down, or by what
          an account has put into its own folders.
        - Programs - Ollama 0.30 and later, JAX, TensorFlow, CuPy, OpenMM and Debian's
          MIOpen are judged by their own rules. A listed Ollama unit gets ``OLLAMA_IGPU_ENABLE=1``
          where it needs that.
        - Programs - the options of shells and wrappers, conda roots, ``pyvenv.cfg``,
          sonames and long ``RPATH`` entries are followed correctly. A word in a path
          no longer makes a program count as llama.cpp.
        - Python - JAX and TensorFlow are installed for a sibling that they accept,
          or the card is refused before the download.
        - Python - an install keeps groups, modes, ACLs, linked packages and files
          saved meanwhile. Replacing a ``setup.py develop`` install needs ``rocm_python_replace``.
          Hosts that share an environment wait for each other, and keep each other's
          code.
        - Python - pip 22.3 to 23.1 is updated first, uv's settings no longer beat
          a build's index, and the environment's ``pip.conf`` is read. Dotted names
          and broken links in an index are handled, and pip ends with a killed run.
        - Report - a host is no longer ``ready`` after a failed smoke test, and shows
          as ``uninstalled`` after ``uninstall``. The next command suits the fixes,
          and a run under sudo leaves the folder to the caller.
        - Report - no part of a cell in ``report.csv`` is a formula. The page sorts
          by value, prints whole, fits a phone, has enough contrast, and judges Tensile
          files by the target that a card runs as.
        - Runtime - Slurm's prolog no longer sends two jobs to one GPU, and our Slurm
          files stay where its configuration cannot be read.
        - Runtime - ``GPU_TARGETS`` and ``gpus[].container`` follow the override,
          and Docker from a snap can read the CDI spec.
        - SDK - ROCm before 7 gets AMD's libdrm where it needs that, dnf is called
          directly for RHEL 8, and the targets of Fedora 41 to 44 and Ubuntu 26.04
          are corrected.
        - SDK - ``ldconfig`` and AMD's links in ``/usr/bin`` follow ``/opt/rocm``,
          and ``apt autoremove`` finds the general packages once the SDK is gone.
        - SDK - a migration outlives a lost connection, other releases are removed
          only after the new one is in, and nobody else's hold is released. apt keeps
          working where someone else lists AMD's repository too.
        - Tensile files - ``refresh`` follows a new rocBLAS, also after the upgrade
          from Debian 13, waits at most 5 seconds for the lock, and outlives zypper's
          plugin. On Windows, a folder that a virus scanner holds is waited for, and
          a file that is damaged on its way to the controller is refused.
        - Tensile files - a sibling's files that someone linked or copied under a
          card's name are named, and left alone. The role keeps generic kernels from
          your own ``tensile_library`` task, once that has run under this release.
        - Tensile files - on Debian 13, generic kernels made SGEMM compute nothing
          in a process that also used another kind of GPU. The next run makes such
          folders again.
      major_changes:
        - Capture - ``gpulab-rocm capture`` writes what the facts read to one archive,
          without names, addresses or secrets. ``doctor --root`` and the option ``root``
          of ``rocm_facts`` give its findings on any machine. See docs/capture.md.
        - Health - ``gpulab-rocm status`` shows each card's sensors, link, holders,
          hangs, resets and last smoke test, as text, JSON or Prometheus metrics.
          The facts have them as ``incidents`` and as each GPU's ``health``, ``holders``
          and ``last_test``. See docs/monitoring.md.
        - Programs - ``gpulab-rocm try`` runs any program, or checked jobs in a Python
          environment, and says whether it used the GPU, and if not, why. ``try --search``
          looks for variables that cure it, and ``explain`` gives this host's cause
          for an error message.
        - Upgrades - a failed smoke test, ``try`` or ``explain`` ends with what has
          changed since the last pass, and how to go back (``last_passed``, ``recent_changes``).
        - Upgrades - the playbook ``gpulab.rocm.upgrade`` moves a fleet to another
          ROCm, with a canary for each kind of host. A host that fails goes back where
          releases stand side by side. ``rocm_sdk_hold`` holds ROCm in between. See
          docs/running-a-lab.md.
      minor_changes:
        - Command - ``--version`` is new. ``doctor`` judges a Python script with the
          caller's Python and searches the caller's home, and ``run`` warns of a login
          that may not open the devices.
        - Driver - ``rocm_driver_options`` sets other options of amdgpu, such as ``runpm``,
          and ``driver.options`` shows them. A DKMS driver that the role installed
          is upgraded for a newer SDK.
        - Facts - a crash in one rule or probe becomes an ``internal_error`` finding,
          and ``not_known`` lists the lost keys. No role changes such a host.
        - Facts - a finding says who acts on its fix, with which command, and which
          finding it follows from (``fix_by``, ``fix_command``, ``follows_from``).
          Each cause is printed once.
        - Facts - new findings cover ignored variables, broken links, borrowed Tensile
          files, unlike GPUs, build targets, boot loaders and Python packages. docs/reference/findings.md
          lists them all.
        - Facts - rootless containers, images for CUDA, LM Studio, and the Python
          environments that units start or that lie below ``/opt`` and ``/srv`` are
          judged. ``known_as`` names a known program.
        - Playbooks - ``rocm_hosts`` is the pattern that they run on. A converged
          ``site`` is quicker, and says when to log in again. ``uninstall`` ends with
          what it removed and kept.
        - Playbooks - in your own plays, each role ends with what is left to do. The
          action group ``gpulab.rocm.facts`` takes ``module_defaults``, and ``ansible-doc``
          has examples for each role.
        - Python - an environment that the role made, or that hosts share, gets another
          card's packages without ``rocm_python_replace``.
        - Report - ``report.prom`` has versions, the number of GPUs, and GFLOP/s.
          ansible-runner and AWX keep a summary as the artifact ``rocm_report``.
        - Report - every output tells tried from predicted (``basis``, ``trials``,
          ``trial_failed``), and says how a failing host differs from a passing one
          with the same card (``comparisons``).
        - Report - on the page, each host opens to its findings, installs and programs,
          and the search covers every finding. Words are searched as one phrase; commas
          separate phrases.
        - Runtime - ``rocm_runtime_variables`` gives more variables to logins, units,
          jobs, containers and ``run``. The Slurm lines give ``Features=``, and ``rocm_runtime_slurm``
          can turn off the advice on Slurm (``slurm_wanted``). Plain ``dpkg`` calls
          ``refresh`` too.
        - SDK - Nobara, Ultramarine, LMDE, Devuan, Kali, Artix and Tumbleweed are
          offered ROCm. A read-only image is refused with the reason. On Fedora, ``libdnf5-plugin-actions``
          is installed for the hook.
        - SDK - ``rocm_sdk_extra_versions`` keeps more releases beside the main one,
          and each gets a module ``rocm/VERSION`` (``rocm_runtime_modules``). See
          docs/side-by-side.md.
        - Smoke test - ``rocm_smoke_test_programs`` tries the lab's own commands,
          and each of ``rocm_runtime_groups`` has its access tested. A card at less
          than half its usual speed, or that of like cards, is named; ``rocm_smoke_test_accept_speed``
          accepts a new speed.
      release_summary: A security release with safer defaults. It can also try a program
        and explain its error, watch each card's health, and upgrade a fleet by canary.
        Users of 1.2.0 should read the security fixes, which say what to check, and
        the breaking changes, which give each upgrade step. Nothing has run on an
        AMD GPU yet.
      security_fixes:
        - Facts - an account's files, programs and processes can no longer hold up
          the facts or make them megabytes long with long variables, long search paths,
          wildcards or a conda root that links to itself. Past a limit, a program's
          answer is not known. See "Limits on input" in docs/facts.md.
        - Pasted fixes - a fix no longer asks you to list a path that the inventory
          would misread. Braces in a folder's name became a template on the controller.
          Check ``rocm_tensile_workloads`` for paths that you copied from a fix.
        - Pasted fixes - commands in fixes quote every value. A folder named like
          ``p$(touch x)`` ran its command for whoever pasted the ``patchelf``, ``ln``,
          ``flatpak`` or ``snap`` line. Check such lines from older reports before
          you paste them.
        - Python - in 1.2.0, a link to another account's environment made the role
          install there, add Tensile files, or with ``rocm_python_state=absent`` delete
          it. Check that no listed path is, or lies behind, such a link.
        - Python - in 1.2.0, an account that could alter a path in ``rocm_python_environments``
          could become root. A link there made root give away an empty folder, or
          make one, anywhere on the host. If you listed a path in a home or a shared
          folder, run ``find /etc /usr /opt /boot /root /var/lib /var/spool -type
          d -user OWNER`` and look for folders that hold a ``pyvenv.cfg`` or that
          their owner should not have. Treat a host that has one as compromised.
        - Python - in 1.2.0, root ran a root-owned environment whose files other accounts
          could write. For each such environment, run ``find PATH ! -type l ! -name
          .lock ( ! -user root -o -perm /022 )``, with the brackets quoted, and ``getfacl
          -Rs PATH``. If either lists something and the role has installed there,
          that account's code may have run as root.
        - Secrets - a role that is used alone no longer quotes a pack or an environment
          of the wrong shape, and the modules no longer repeat the login of ``python_mirror``
          with ``-vvv``. Nor is the end of a pack's URL shown where it is a token.
          Change a secret that such output has shown.
        - Secrets - a token in a mirror's path was printed, and every account on a
          host could read it in ``state.json``, the package sources and the list of
          processes. Change it, and clear it from logs, fact caches and copies of
          reports. The next ``gpulab.rocm.site`` cleans the host's record and the
          report.
        - Secrets - the login of ``rocm_python_mirror`` no longer reaches an environment's
          owner, who could read it during a run and after a killed one. Change that
          password or token if an ordinary account owns one of your environments.
        - Smoke test - an environment's code is no longer run as the test's account
          where another account can alter it, and root no longer builds with headers
          that others can alter.
        - Tensile files - in 1.2.0, a copy of our Tensile folder in a program that
          was only found entered the record, and uninstall deleted it. Remove the
          entries under ``tensile`` in ``/var/lib/gpulab-rocm/state.json`` that you
          never listed.
    fragments:
      - capture.yml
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
