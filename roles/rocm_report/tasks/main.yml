---
- name: Sum up each host
  gpulab.rocm.plan:
    part: report
    gather: "{{ not __rocm_share_facts | default(false) }}"
  become: "{{ lookup('gpulab.rocm.become', omit) }}"
  register: __rocm_report

- name: Report on the fleet  # noqa: run-once[task]
  gpulab.rocm.fleet_report:
    dest: "{{ rocm_report_dir | trim }}"
    query: "{{ rocm_report_query }}"
    forget: "{{ rocm_report_forget }}"
  run_once: true
  register: rocm_report_result

- name: Act on each host's verdict
  vars:
    __rocm_report_of_host: "{{ rocm_report_result.revised[inventory_hostname] | default(__rocm_report.plan) }}"
  block:
    - name: Group the hosts by target and verdict
      ansible.builtin.group_by:
        key: "{{ item }}"
      loop: "{{ __rocm_report_of_host.groups }}"
      changed_when: false

    - name: Fail the hosts that failed earlier or have severe findings
      ansible.builtin.fail:
        msg: "{{ __rocm_report_of_host.severe | join(' ') }}"
      when: __rocm_report_of_host.severe | length > 0
