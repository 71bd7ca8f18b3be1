# Managed by gpulab.rocm (format 1). Edits are overwritten.
export AMDGPU_TARGETS="gfx1030"
export GPU_TARGETS="gfx1030"
export HSA_OVERRIDE_GFX_VERSION="10.3.0"
export PYTORCH_ROCM_ARCH="gfx1030"
