---
- name: Keep the failure for the report
  ansible.builtin.set_fact:
    __rocm_failure:
      msg: >-
        {{ ansible_failed_result.results | default([]) | select('mapping') | select('failed') | map(attribute='msg') | join(' ')
           or ansible_failed_result.msg | default('A task failed.') }}
      unreachable: >-
        {{ ([ansible_failed_result] + ansible_failed_result.results | default([])) | select('mapping')
           | selectattr('host_unreachable', 'defined') | length > 0 }}
  tags: [always]
