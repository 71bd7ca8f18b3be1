---
# The last play of site.yml and doctor.yml. It has no batches and a fixed strategy, so that it runs once for the fleet.
- name: Report on the fleet
  hosts: "{{ lookup('gpulab.rocm.hosts') }}"
  strategy: linear
  gather_facts: false
  vars:
    __rocm_share_facts: true
  tasks:
    - name: Write the report, then fail the hosts that failed
      ansible.builtin.import_role:
        name: gpulab.rocm.rocm_report
        rolespec_validate: false
      tags: [always]
