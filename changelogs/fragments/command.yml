---
minor_changes:
  - rocm_facts - ``gpus[].name`` is the name on the box, such as Radeon RX 6700 XT, where the host's ``amdgpu.ids`` or
    ``pci.ids`` has it. The new ``gpus[].chip`` has the chip's name, which it held before.
  - rocm_facts - ``findings[].follows_from`` names the finding whose fix clears this one too. ``doctor``, as a playbook and
    as a command, prints such a cause once, with a command that works as printed.
  - rocm_facts - the new option ``slurm_wanted``, which ``rocm_runtime_slurm`` sets, turns off the advice on setting Slurm up.
  - smoke_test - the new option ``groups``, which ``rocm_runtime_groups`` sets, opens the devices with only each group's id.
  - gpulab-rocm - ``--version`` prints the collection's version, and ``run`` warns of a login that may not open the devices.
bugfixes:
  - rocm_runtime - with only ``rocm_runtime_groups`` listed, the account that Ansible connects as is not judged, and does
    not join the devices' groups. One that has joined stays, unless ``rocm_runtime_exclusive`` is set.
  - rocm_runtime - a diff no longer shows the description of a file as its content.
  - rocm_facts - without root in a container, ``/proc/1/environ`` is reported only if it may hold a GPU variable.
  - rocm_facts - the libraries that another build of a framework would bring share one finding and one ``pip install`` line.
  - rocm_facts - ``--group-add`` is advised only in a container whose devices have a group of its host.
