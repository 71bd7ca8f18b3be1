---
minor_changes:
  - rocm_python - a new role, part of ``gpulab.rocm.site``, that installs the PyTorch, JAX or TensorFlow that runs on a host's cards.
  - rocm_facts - a finding about a CUDA, CPU or unfit build of those ends with the ``pip install`` line that replaces it.
  - rocm_facts - the options ``environments``, ``owners`` and ``python_mirror``, and the finding ``environment_missing``.
  - smoke_test - ``owned_pytorch`` tests environments as their owners.
