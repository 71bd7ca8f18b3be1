---
bugfixes:
  - gpulab-rocm run no longer breaks a program whose wrapper sets ROCBLAS_TENSILE_LIBPATH. It reads a launch as doctor does.
  - The options of shells, env, timeout and the other wrappers are parsed, so that bash -o pipefail start.sh and bash start.sh -c 4096
    lead to the right program. A variable that is given to one command of a script no longer counts for the next.
  - The environments of a conda root are judged wherever the root lies. A Python is judged by its own environment alone, and conda run
    and source bin/activate NAME are followed.
  - A word in a path no longer makes a program count as llama.cpp, or a unit as one that starts a known program.
  - An add-on such as cupy-xarray no longer counts as a second build of CuPy.
minor_changes:
  - The facts name a known program in workloads[].programs[].known_as.
