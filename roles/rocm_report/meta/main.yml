---
galaxy_info:
  author: The gpulab.rocm contributors
  description: Print a fleet table, and write it as HTML, JSON and CSV
  license: GPL-3.0-or-later
  min_ansible_version: '2.19'
dependencies: []
