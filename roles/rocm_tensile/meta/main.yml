---
galaxy_info:
  author: The gpulab.rocm contributors
  description: Add Tensile files for the targets that rocBLAS lacks
  license: GPL-3.0-or-later
  min_ansible_version: '2.19'
dependencies: []
