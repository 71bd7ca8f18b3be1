---
argument_specs:
  main:
    short_description: Configure the amdgpu kernel driver
    description:
      - Configure the amdgpu kernel driver.
    examples: |
      - name: Give an APU 8 GiB, and reboot for that
        hosts: gpu
        vars:
          rocm_driver_apu_memory: 8
          rocm_driver_reboot: true
        roles:
          - gpulab.rocm.rocm_driver

      - name: Keep the cards awake, from the next boot
        hosts: gpu
        vars:
          rocm_driver_options: {runpm: 0}
        roles:
          - gpulab.rocm.rocm_driver
    options:
      rocm_driver_state:
        description: V(absent) removes the settings and the DKMS driver that the role added.
        type: str
        choices:
          - present
          - absent
        default: present
      rocm_driver_source:
        description: V(auto) keeps the driver that is installed. V(dkms) installs AMD's, after checking headers, Secure
          Boot and that the GPU is no APU. V(inbox) is the kernel's own, and removes a DKMS driver that the role installed.
        type: str
        choices:
          - auto
          - inbox
          - dkms
        default: auto
      rocm_driver_ppfeaturemask:
        description: A mask in hex or decimal. V(auto) clears GFXOFF where a gfx90c is a compute GPU, and otherwise
          leaves the mask alone.
        type: raw
        default: auto
      rocm_driver_features_on:
        description: Bits to set, such as V(overdrive).
        type: list
        elements: str
        default: []
      rocm_driver_features_off:
        description: Bits to clear, such as V(gfxoff).
        type: list
        elements: str
        default: []
      rocm_driver_apu_memory:
        description: How many GiB of system memory an APU may use. Empty leaves the kernel's limit.
        type: raw
        default: ""
      rocm_driver_options:
        description: A mapping of other options of amdgpu, such as C(runpm) or C(lockup_timeout), to their values. Each is
          checked against the module first. One that is dropped from the mapping is removed.
        type: raw
        default: {}
      rocm_driver_replace:
        description: Consent to replacing someone else's kernel argument where the boot loader has no drop-in to add one after it.
        type: bool
        default: false
      rocm_driver_reboot:
        description: Consent to a reboot when one is due. The controller and containers are never rebooted. Either
          way the role sets C(rocm_driver_reboot_required).
        type: bool
        default: false
