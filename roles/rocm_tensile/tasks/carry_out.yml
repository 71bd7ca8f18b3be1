---
- name: Add, repair or remove each target's folder
  gpulab.rocm.tensile_library:
    path: "{{ item.path }}"
    gfx: "{{ item.gfx }}"
    state: "{{ item.state }}"
    donor: "{{ item.donor | default(omit) }}"
    best_effort: "{{ item.best_effort }}"
    src: "{{ item.src | default(omit) }}"
    checksum: "{{ item.checksum | default(omit) }}"
    inner_path: "{{ item.inner_path | default(omit) }}"
    max_size: "{{ item.max_size | default(omit) }}"
    verify: "{{ item.verify }}"
    through: "{{ item.through }}"
    steered_by: "{{ item.steered_by }}"
    generic: "{{ item.generic }}"
    asker: "{{ item.asker }}"
    generic_because: "{{ item.generic_because | default(omit) }}"
  loop: "{{ __rocm_tensile_plan.folders }}"
  loop_control:
    label: "{{ item.gfx }} in {{ item.path }}"
    break_when: __rocm_tensile_folders.host_unreachable | default(false)
  register: __rocm_tensile_folders
