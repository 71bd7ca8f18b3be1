---
galaxy_info:
  author: The gpulab.rocm contributors
  description: Variables and package tasks that the other roles share
  license: GPL-3.0-or-later
  min_ansible_version: '2.19'
dependencies: []
