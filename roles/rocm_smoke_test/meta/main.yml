---
galaxy_info:
  author: The gpulab.rocm contributors
  description: Prove with a checked HIP program that each GPU computes
  license: GPL-3.0-or-later
  min_ansible_version: '2.19'
dependencies: []
