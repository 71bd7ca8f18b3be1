---
argument_specs:
  main:
    short_description: Add Tensile files for the targets that rocBLAS lacks
    description:
      - Add Tensile files for the targets that rocBLAS lacks.
    examples: |
      - name: Add the missing files, and the override that the rest of rocBLAS needs
        hosts: gpu
        roles:
          - gpulab.rocm.rocm_tensile
          - gpulab.rocm.rocm_runtime

      - name: Add them to the rocBLAS that an environment brings along too
        hosts: gpu
        vars:
          rocm_tensile_workloads: [/srv/venv]
        roles:
          - gpulab.rocm.rocm_tensile
    options:
      rocm_tensile_state:
        description: V(absent) removes every folder that the role added.
        type: str
        choices:
          - present
          - absent
        default: present
      rocm_tensile_targets:
        description: V(auto) is the compute GPUs' targets. Naming targets also sets up a host without a GPU,
          such as an image build.
        type: raw
        default: auto
      rocm_tensile_packs:
        description: A list of packs, which are preferred to a sibling for their targets.
        # raw, since Ansible quotes a value of another type. plugin_utils/_variables.py checks it.
        type: raw
        options:
          gfx:
            description: The target or targets that it holds.
            type: raw
            required: true
          src:
            description: A path on the controller, or a URL.
            type: str
            required: true
          checksum:
            description: C(sha256:HEX). Required for a URL.
            type: str
          inner_path:
            description: Part of the folder's name, if the pack has the target in several.
            type: str
          max_size:
            description: The most that it may hold; 8G if not given.
            type: str
        default: []
      rocm_tensile_installs:
        description: The installs to add to, as V(active), V(all) or paths.
        type: list
        elements: str
        default:
          - active
      rocm_tensile_workloads:
        description: Python environments or application folders whose bundled rocBLAS gets the files too.
        type: list
        elements: str
        default: []
      rocm_tensile_verify:
        description: Look for damage by hashes, not only by size and time.
        type: bool
        default: false
      rocm_tensile_generic:
        description: Targets that always get the generic kernels only, which are slower. Without it, a target gets them
          where its tuned ones are not safe, as on gfx803.
        type: raw
        default: []
      rocm_tensile_tuned:
        description: Targets that keep their tuned kernels even where those are not safe. gfx803's are reported to give
          NaN, and on a host with unlike GPUs some fail a process that uses both.
        type: raw
        default: []
