---
- name: Test the GPUs
  become: "{{ lookup('gpulab.rocm.become', true) }}"
  block:
    - name: Decide what to test
      gpulab.rocm.plan:
        part: smoke_test
        gather: "{{ not __rocm_share_facts | default(false) }}"
      register: __rocm_smoke_test

    - name: Build and run the smoke test
      gpulab.rocm.smoke_test:
        state: "{{ __rocm_smoke_test.plan.arguments.state | default(omit) }}"
        user: "{{ __rocm_smoke_test.plan.arguments.user | default(omit) }}"
        groups: "{{ __rocm_smoke_test.plan.arguments.groups | default(omit) }}"
        require: "{{ __rocm_smoke_test.plan.arguments.require | default(omit) }}"
        timeout: "{{ __rocm_smoke_test.plan.arguments.timeout | default(omit) }}"
        targets: "{{ __rocm_smoke_test.plan.arguments.targets | default(omit) }}"
        pytorch: "{{ __rocm_smoke_test.plan.arguments.pytorch | default(omit) }}"
        owned_pytorch: "{{ __rocm_smoke_test.plan.arguments.owned_pytorch | default(omit) }}"
        owned_frameworks: "{{ __rocm_smoke_test.plan.arguments.owned_frameworks | default(omit) }}"
        programs: "{{ __rocm_smoke_test.plan.arguments.programs | default(omit) }}"
        accept_speed: "{{ __rocm_smoke_test.plan.arguments.accept_speed | default(omit) }}"
        asker: "{{ __rocm_smoke_test.plan.arguments.asker | default(omit) }}"
        ignore_gpus: "{{ __rocm_smoke_test.plan.arguments.ignore_gpus | default(omit) }}"
        ignore_findings: "{{ __rocm_smoke_test.plan.arguments.ignore_findings | default(omit) }}"
        use_integrated: "{{ __rocm_smoke_test.plan.arguments.use_integrated | default(omit) }}"
        best_effort: "{{ __rocm_smoke_test.plan.arguments.best_effort | default(omit) }}"
        sdk_wanted: "{{ __rocm_smoke_test.plan.arguments.sdk_wanted | default(omit) }}"
        python_mirror: "{{ __rocm_smoke_test.plan.arguments.python_mirror | default(omit) }}"
        slurm_wanted: "{{ __rocm_smoke_test.plan.arguments.slurm_wanted | default(omit) }}"
        skip: "{{ __rocm_smoke_test.plan.arguments is none }}"
      register: rocm_smoke_test_result

    - name: Act on the result
      ansible.builtin.include_tasks: result.yml
      when: >-
        rocm_smoke_test_result.fell_short | default(true) or __rocm_smoke_test.plan.has_incidents
        or rocm_smoke_test_result.proof_changed or rocm_smoke_test_result.trials_changed
