---
galaxy_info:
  author: The gpulab.rocm contributors
  description: Install the PyTorch, JAX or TensorFlow that runs on the cards
  license: GPL-3.0-or-later
  min_ansible_version: '2.19'
dependencies: []
