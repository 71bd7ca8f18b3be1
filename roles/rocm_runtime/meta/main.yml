---
galaxy_info:
  author: The gpulab.rocm contributors
  description: Give users and services access to the GPUs, and the right environment
  license: GPL-3.0-or-later
  min_ansible_version: '2.19'
dependencies: []
