---
- name: Manage the Python environments
  become: "{{ lookup('gpulab.rocm.become', true) }}"
  block:
    - name: Decide what each environment needs
      gpulab.rocm.plan:
        part: python
        gather: "{{ not __rocm_share_facts | default(false) }}"
      register: __rocm_python

    - name: Install or remove what a venv needs to get pip
      ansible.builtin.include_role:
        name: gpulab.rocm.rocm_common
        tasks_from: packages
      vars:
        __rocm_packages: "{{ __rocm_python.plan.packages }}"
      when: __rocm_python.plan.packages.has_steps

    - name: See who keeps the host busy, for the hosts that share an environment with it
      gpulab.rocm.require_idle:
      when: __rocm_python.plan.shared is truthy
      register: __rocm_python_holders

    - name: Make, fill or delete each environment
      gpulab.rocm.python_environment:
        wanted: "{{ item }}"
      loop: "{{ __rocm_python.plan.environments }}"
      loop_control:
        label: "{{ item.path }}"
        break_when: __rocm_python_environments.host_unreachable | default(false)
      register: __rocm_python_environments

    - name: Gather the facts again, and say what is left to do
      gpulab.rocm.plan:
        part: remaining
        gather: "{{ __rocm_python_has_changed }}"
      vars:
        __rocm_python_has_changed: "{{ (__rocm_python.plan.packages.has_steps or __rocm_python_environments is changed) and not ansible_check_mode }}"
      when: __rocm_python_has_changed or not __rocm_share_facts | default(false)
