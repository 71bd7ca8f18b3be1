# Managed by gpulab.rocm (format 1). Edits are overwritten.
export AMDGPU_TARGETS="gfx1030"
export GPU_TARGETS="gfx1030"
export HSA_OVERRIDE_GFX_VERSION="10.3.0"
export PYTORCH_ROCM_ARCH="gfx1030"
case "${HIPCC_COMPILE_FLAGS_APPEND-}" in *"--offload-arch=gfx1030 -Wno-unused-command-line-argument"*) ;; *) export HIPCC_COMPILE_FLAGS_APPEND="${HIPCC_COMPILE_FLAGS_APPEND:+$HIPCC_COMPILE_FLAGS_APPEND }--offload-arch=gfx1030 -Wno-unused-command-line-argument" ;; esac
case "${HIPCC_LINK_FLAGS_APPEND-}" in *"--offload-arch=gfx1030 -Wno-unused-command-line-argument"*) ;; *) export HIPCC_LINK_FLAGS_APPEND="${HIPCC_LINK_FLAGS_APPEND:+$HIPCC_LINK_FLAGS_APPEND }--offload-arch=gfx1030 -Wno-unused-command-line-argument" ;; esac
case "${HIPFLAGS-}" in *"--offload-arch=gfx1030 -Wno-unused-command-line-argument"*) ;; *) export HIPFLAGS="${HIPFLAGS:+$HIPFLAGS }--offload-arch=gfx1030 -Wno-unused-command-line-argument" ;; esac
gpulab_rocm_targets() {
    grep -hs -D skip '^[^#]*HSA_OVERRIDE_GFX_VERSION' ~/.profile ~/.bash_profile ~/.bash_login ~/.bashrc ~/.zshenv ~/.zprofile ~/.zshrc |
        grep -qvF -e "${HSA_OVERRIDE_GFX_VERSION:-no override}" || return 0
    export GPU_TARGETS="gfx1030;gfx1031" AMDGPU_TARGETS="gfx1030;gfx1031" PYTORCH_ROCM_ARCH="gfx1030;gfx1031"
}
gpulab_rocm_targets; unset -f gpulab_rocm_targets
