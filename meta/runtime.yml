---
requires_ansible: ">=2.19.0"
action_groups:
  facts: [rocm_facts, binary_info]
plugin_routing:
  # The modules that need no action plugin of their own.
  modules:
    binary_info:
      action_plugin: gpulab.rocm.module_call
    driver_options:
      action_plugin: gpulab.rocm.module_call
    ppfeaturemask:
      action_plugin: gpulab.rocm.module_call
    reboot_record:
      action_plugin: gpulab.rocm.module_call
    require_idle:
      action_plugin: gpulab.rocm.module_call
    sdk_hold:
      action_plugin: gpulab.rocm.module_call
    sdk_link:
      action_plugin: gpulab.rocm.module_call
    sdk_migrate:
      action_plugin: gpulab.rocm.module_call
    sdk_record:
      action_plugin: gpulab.rocm.module_call
    sdk_repository:
      action_plugin: gpulab.rocm.module_call
    sdk_upgrade:
      action_plugin: gpulab.rocm.module_call
    ttm_limit:
      action_plugin: gpulab.rocm.module_call
