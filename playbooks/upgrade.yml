---
# Each play ends before the next begins, so a canary is chosen among all hosts, and has its result before any follows.
- name: Find what each host is to get, and whether it passes now
  hosts: "{{ lookup('gpulab.rocm.hosts') }}"
  serial: "{{ rocm_serial | default(0) }}"
  gather_facts: false
  tags: [always]
  tasks:
    - name: Survey the host
      ansible.builtin.import_role:
        name: gpulab.rocm.rocm_sdk
        tasks_from: upgrade_survey
        rolespec_validate: false

- name: Upgrade the canaries
  hosts: "{{ lookup('gpulab.rocm.hosts') }}"
  gather_facts: false
  tags: [always]
  tasks:
    - name: Choose a canary for each kind of host
      gpulab.rocm.plan:
        part: upgrade_lead
      register: __rocm_upgrade

    - name: Upgrade the canary
      ansible.builtin.include_role:
        name: gpulab.rocm.rocm_sdk
        tasks_from: upgrade_host
        rolespec_validate: false
      when: __rocm_upgrade.plan.goes_on

- name: Find the hosts that may follow
  hosts: "{{ lookup('gpulab.rocm.hosts') }}"
  gather_facts: false
  tags: [always]
  tasks:
    - name: Go by the canaries
      ansible.builtin.import_role:
        name: gpulab.rocm.rocm_sdk
        tasks_from: upgrade_follow
        rolespec_validate: false

- name: Upgrade the hosts that follow
  hosts: "{{ lookup('gpulab.rocm.hosts', '__rocm_followers') }}"
  serial: "{{ rocm_serial | default(0) }}"
  gather_facts: false
  tags: [always]
  tasks:
    - name: Upgrade the host
      ansible.builtin.import_role:
        name: gpulab.rocm.rocm_sdk
        tasks_from: upgrade_host
        rolespec_validate: false

- name: Report
  ansible.builtin.import_playbook: report.yml
