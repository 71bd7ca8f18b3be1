---
galaxy_info:
  author: The gpulab.rocm contributors
  description: Configure the amdgpu kernel driver
  license: GPL-3.0-or-later
  min_ansible_version: '2.19'
dependencies: []
