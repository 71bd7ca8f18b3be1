---
galaxy_info:
  author: The gpulab.rocm contributors
  description: Install the ROCm SDK from the distribution or from AMD
  license: GPL-3.0-or-later
  min_ansible_version: '2.19'
dependencies: []
