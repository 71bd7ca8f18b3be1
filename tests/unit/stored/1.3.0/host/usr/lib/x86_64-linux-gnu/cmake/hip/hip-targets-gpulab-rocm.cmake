# Managed by gpulab.rocm (format 1). Edits are overwritten.
if(TARGET hip::device AND NOT TARGET gpulab_rocm::gfx1031 AND NOT CMAKE_VERSION VERSION_LESS 3.18 AND "${GPU_TARGETS}" MATCHES "^$|gfx1031|native")
  add_library(gpulab_rocm::gfx1031 INTERFACE IMPORTED)
  set_target_properties(gpulab_rocm::gfx1031 PROPERTIES
    INTERFACE_COMPILE_OPTIONS "$<$<COMPILE_LANGUAGE:CXX>:--offload-arch=gfx1030>"
    INTERFACE_LINK_OPTIONS "$<$<LINK_LANGUAGE:CXX>:--offload-arch=gfx1030>")
  set_property(TARGET hip::device APPEND PROPERTY INTERFACE_LINK_LIBRARIES gpulab_rocm::gfx1031)
endif()
