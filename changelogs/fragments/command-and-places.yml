---
minor_changes:
  - rocm_runtime - installs the command ``gpulab-rocm`` (``doctor``, ``run``, ``env``, ``refresh``), unless
    ``rocm_runtime_command`` is false. ``make dist`` builds it too.
  - rocm_runtime - hooks for apt, dnf, zypper and pacman keep the added Tensile files current after a rocBLAS upgrade.
  - rocm_runtime - a unit in ``rocm_runtime_services`` gets the variables that suit its own program.
  - rocm_runtime - provides a Slurm TaskProlog and ``gres.conf`` lines (``rocm_runtime_slurm``). A Slurm node now gets the
    override and the list of visible GPUs for its logins, as other hosts do.
  - rocm_runtime - writes a CDI spec for podman and Docker (``rocm_runtime_cdi``).
  - rocm_runtime - ``rocm_runtime_groups`` gives a group's members the GPUs, and ``rocm_runtime_exclusive`` takes back the
    access of those who are no longer listed.
  - rocm_facts - the option and the fact ``groups``, and the findings ``group_unknown``, ``slurm_gres_missing`` and
    ``slurm_prolog_missing``.
bugfixes:
  - rocm_facts - ``devices[].mode`` shows what the owning group may do, also under an ACL.
  - rocm_facts - Slurm's ``Include`` lines and ``NodeName=DEFAULT`` are followed.
