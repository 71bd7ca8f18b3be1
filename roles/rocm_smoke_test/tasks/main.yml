---
- name: Test the GPUs
  become: "{{ rocm_become | default(true) }}"
  block:
    - name: Decide what to test
      gpulab.rocm.plan:
        part: smoke_test
        gather: "{{ not __rocm_share_facts | default(false) }}"
      register: __rocm_smoke_test

    - name: Build and run the smoke test
      gpulab.rocm.step:
        module: gpulab.rocm.smoke_test
        arguments: "{{ __rocm_smoke_test.plan.arguments }}"
      when: __rocm_smoke_test.plan.arguments is not none
      register: rocm_smoke_test_result

    - name: Fail below the required result
      ansible.builtin.fail:
        msg: "{{ rocm_smoke_test_result.msg }}"
      when: not rocm_smoke_test_result.passed | default(rocm_smoke_test_result is skipped)
