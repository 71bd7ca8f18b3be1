---
- name: Manage the added Tensile files
  become: "{{ rocm_become | default(true) }}"
  block:
    - name: Decide which Tensile files are needed
      gpulab.rocm.plan:
        part: tensile
        gather: "{{ not __rocm_share_facts | default(false) }}"
      register: __rocm_tensile

    - name: Add, mend or remove each target's folder
      gpulab.rocm.step:
        module: gpulab.rocm.tensile_library
        arguments: "{{ item }}"
      loop: "{{ __rocm_tensile.plan.folders }}"
      loop_control:
        label: "{{ item.path }}/{{ item.gfx }}"
        break_when: __rocm_tensile_folders.host_unreachable | default(false)
      register: __rocm_tensile_folders

    - name: Gather the facts again
      gpulab.rocm.plan:
        after: [__rocm_tensile_folders]
