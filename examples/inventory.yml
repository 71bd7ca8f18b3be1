---
# A mixed lab. inventory.ini is the same lab.
all:
  vars:
    # The class: a group on the hosts, or in their directory.
    rocm_runtime_groups: [students]
    rocm_runtime_users: [student, ollama]
  children:
    workstations:
      hosts:
        rx6700xt:
          rocm_runtime_services: [ollama]
        rx5700xt:
          rocm_tensile_workloads: [/srv/venv]
        rx480:
          rocm_sdk_source: distro
    laptops:
      hosts:
        ryzen-[1:3]:
      vars:
        rocm_driver_apu_memory: 8
        rocm_driver_reboot: true
    servers:
      hosts:
        mi210:
          rocm_sdk_version: "6.4.1"
          rocm_sdk_profile: ml
          rocm_driver_source: dkms
    builders:
      hosts:
        ci:
          rocm_tensile_targets: gfx1031
