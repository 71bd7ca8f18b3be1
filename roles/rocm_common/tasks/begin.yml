---
- name: Note what is installed
  gpulab.rocm.sdk_record:
    step: begin
    owner: "{{ __rocm_common_taken.owner }}"
    manager: "{{ __rocm_common_taken.manager }}"
    removing: "{{ __rocm_common_taken.remove }}"
    installing: "{{ __rocm_common_taken.install + __rocm_common_taken.files }}"
    prerequisites: "{{ __rocm_common_install | reject('in', __rocm_common_taken.install) }}"
    lets_go: "{{ __rocm_common_taken.lets_go }}"
    keeps_link: "{{ __rocm_common_taken.keeps_link }}"
    moves_link: "{{ __rocm_common_taken.link is not none and __rocm_common_taken.install | length > 0 }}"
  when: __rocm_common_taken.work
  register: __rocm_common_begun
