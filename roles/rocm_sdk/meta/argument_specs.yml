---
argument_specs:
  main:
    short_description: Install the ROCm SDK from the distribution or from AMD
    description:
      - Install the ROCm SDK from the distribution or from AMD.
    examples: |
      - name: Install the ROCm that suits the cards
        hosts: gpu
        roles:
          - gpulab.rocm.rocm_sdk

      - name: Keep two of AMD's releases, and hold them
        hosts: gpu
        vars:
          rocm_sdk_source: amd
          rocm_sdk_version: "7.2.4"
          rocm_sdk_extra_versions: ["6.4.1"]
          rocm_sdk_hold: true
        roles:
          - gpulab.rocm.rocm_sdk
    options:
      rocm_sdk_state:
        description: V(absent) removes the ROCm packages and repositories that the role added. The uninstall playbook
          leaves them without it.
        type: str
        choices:
          - present
          - absent
        default: present
      rocm_sdk_source:
        description: V(auto) keeps an existing install; on a bare host it takes the source that covers the GPUs
          best. V(none) installs and removes nothing, for hosts whose programs bring their own ROCm or that only run
          containers.
        type: str
        choices:
          - auto
          - distro
          - amd
          - none
        default: auto
      rocm_sdk_version:
        description: The release, in quotes, such as "6.4.1". It also becomes the one that /opt/rocm leads to. Empty
          chooses as for the source.
        type: raw
        default: ""
      rocm_sdk_extra_versions:
        description: A list of more of AMD's releases to keep beside the main one, such as ["6.4.1"]. Each gets the same
          profile, Tensile files and the smoke test. /opt/rocm stays with the main one. A release that is taken off the
          list stays installed, unless O(rocm_sdk_remove_others) is set.
        # raw, since Ansible would turn the number 7.10 into the text 7.1.
        type: raw
        default: []
      rocm_sdk_profile:
        description: V(runtime) has no compiler, V(minimal) adds hipcc and rocBLAS's headers, V(blas) adds hipBLAS
          (enough for llama.cpp), V(ml) the libraries that PyTorch builds against.
        type: str
        choices:
          - runtime
          - minimal
          - blas
          - ml
        default: blas
      rocm_sdk_mirror:
        description: A URL that takes the place of AMD's host names. Paths below it are the same as AMD's. It
          may hold C(USER:PASSWORD@) or C(TOKEN@), which only root can read on the host. A path that may hold a token
          is refused, unless the URL ends with C(?public).
        # raw, since Ansible quotes a value of another type. plugin_utils/_variables.py checks it.
        type: raw
        default: ""
      rocm_sdk_key_fingerprints:
        description: The signing keys to accept in place of AMD's, for a mirror that signs anew.
        type: list
        elements: str
        default: []
      rocm_sdk_local_packages:
        description: deb or rpm files on the controller, to install after the SDK and hold.
        type: list
        elements: str
        default: []
      rocm_sdk_hold:
        description: Hold the installed ROCm packages and a DKMS driver with apt, dnf or zypper, so that updates leave
          them. It never holds the kernel. V(false) releases the role's own holds, and nobody else's.
        type: bool
        default: false
      rocm_sdk_migrate:
        description: Consent to removing ROCm packages of another source or layout that stand in the way.
        type: bool
        default: false
      rocm_sdk_remove_others:
        description: Remove the packages of AMD's other side-by-side releases, but for O(rocm_sdk_extra_versions). It is
          refused while an install that stays links into one of them.
        type: bool
        default: false
      rocm_sdk_allow_unsupported:
        description: Ask the repository for O(rocm_sdk_version) even if the table rules it out for this system or its GPUs.
        type: bool
        default: false
