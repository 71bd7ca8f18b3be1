"""For a broken host of test_findings.py, what its finding's fix says to do. Where that is to install, files appear."""

from ansible_collections.gpulab.rocm.plugins.module_utils._change.boot import driver_options

from unit import binaries
from unit.machine import FIRST, LIBRARY

PREFIX, SITE = "/opt/rocm-6.4.0", "/srv/venv/lib/python3.12/site-packages"
MASK = "/sys/module/amdgpu/parameters/ppfeaturemask"


def empty(path):
    return lambda m: m.file(path)


def site_yml(m):
    m.add_tensile().set_environment()


FIXES = {
    "driver_not_loaded: unbound": lambda m: m.gpus("gfx1030"),
    "driver_blacklisted: written_but_still_loaded_from_the_initramfs": empty("/etc/modprobe.d/blacklist-amdgpu.conf"),
    "nomodeset: in_grub": lambda m: m.file("/etc/default/grub", 'GRUB_CMDLINE_LINUX_DEFAULT="quiet"'),
    "gpu_without_kfd_node: card_in_a_chipset_slot": lambda m: m.gpus("gfx1030", "gfx1030"),
    "dkms_missing_for_kernel: routine_kernel_update": lambda m: m.kernel("6.12.0-10", dkms=True),
    "dkms_on_apu: strix_point": lambda m: m.remove("/usr/src").remove("/sys/module/amdgpu/version"),
    "dkms_key_not_enrolled: secure_boot": lambda m: m.secure_boot(enrolled=True),
    "ppfeaturemask_pending: option_not_in_the_initramfs_and_sysfs_in_decimal": lambda m: m.file(MASK, "0xfff7ffff"),
    "ppfeaturemask_shadowed: command_line_beats_modprobe": empty("/etc/modprobe.d/oc.conf"),
    "ppfeaturemask_invalid: typo": empty("/etc/modprobe.d/oc.conf"),
    "ppfeaturemask_custom: a_fixed_mask_switched_off_something_else": lambda m: driver_options.set_mask(
        m.file("/etc/modprobe.d/oc.conf").changes(), True, None, None, ["gfxoff"]
    ),
    "module_option_unknown: misspelt_gtt_size": lambda m: m.file("/proc/cmdline", "amdgpu.gttsize=1"),
    "apu_memory_low: old_kernel_offers_only_the_carve_out": lambda m: m.file("/proc/sys/kernel/osrelease", "6.10.0"),
    "firmware_known_bad: mes": lambda m: m.file(f"/sys/bus/pci/devices/{FIRST}/fw_version/mes_fw_version", "0x80"),
    "device_access_denied: in_video_not_in_render": lambda m: m.user("ada", in_device_group=True),
    "device_access_denied: one_render_node_closed": lambda m: m.path("/dev/dri/renderD129").chmod(0o660),
    "user_unknown: misspelt": lambda m: m.ask(users=["ada"]),
    "rocm_not_installed: only_a_leftover": lambda m: m.rocm(),
    "installs_multiple: two_versions": lambda m: m.remove("/opt/rocm-6.2.0"),
    "install_copied: copy": lambda m: m.remove("/opt/rocm-backup").link("/opt/rocm-backup", PREFIX),
    "install_alterable: a_library_that_anyone_can_write": lambda m: m.path(f"{PREFIX}/lib/librocm-core.so.1").chmod(
        0o644
    ),
    "link_dangling: alternative_of_a_purged_release": lambda m: m.link("/opt/rocm", PREFIX),
    "link_missing: classic": lambda m: m.link("/opt/rocm", PREFIX),
    "loader_path_stale: ld_so_conf_prefers_another_version": empty("/etc/ld.so.conf.d/10.conf"),
    "loader_path_stale: rocm_path_one_level_too_high": empty("/etc/environment"),
    "packages_mixed: repository_without_its_pin": lambda m: m.file(
        "/etc/apt/preferences.d/pin", "Package: *\nPin: release o=repo.radeon.com\nPin-Priority: 600\n"
    ),
    "cxx_headers_missing: newer_gcc_without_its_headers": empty("/usr/include/c++/14/cmath"),
    "device_libs_missing: moved_in_therock": lambda m: m.env(HIP_DEVICE_LIB_PATH="/srv/sdk/lib/llvm/amdgcn/bitcode"),
    "dev_files_missing: source_build_stops_on_rocblas_config": lambda m: m.rocm(),
    "tensile_missing: cleared_by_the_override": site_yml,
    "tensile_missing: radeon_780m_has_no_index": lambda m: m.set_environment(rocm_best_effort=True),
    "tensile_incomplete: truncated_master": lambda m: m.files(LIBRARY, binaries.tensile_set("gfx1030")),
    "tensile_stale: upgraded": lambda m: m.add_tensile(),
    "kernels_missing: files_alone_cover_gemm_only": lambda m: m.set_environment(),
    "hipblaslt_missing: no_gfx1030_index": lambda m: m.file("/etc/environment").set_environment(),
    "legacy_gpu_breaks_runtime: polaris_beside_a_good_card": lambda m: m.remove("/opt").trixie(),
    "rdna1_launches_fail: on_10_0": lambda m: m.remove("/opt").therock("7.14", ["gfx1010"]),
    "gpu_unknown: newer_than_the_table": lambda m: m.gpus("gfx1030"),
    "override_invalid: 0": lambda m: m.file("/etc/environment").set_environment(),
    "override_unsafe: wrong_value_in_a_launcher": lambda m: m.file("/srv/start.sh").set_environment(),
    "override_hits_other_gpu: plain_override_on_unlike_cards": lambda m: m.file("/etc/environment").set_environment(),
    "override_unneeded: native_card": empty("/etc/environment"),
    "override_stale: cards_swapped": lambda m: m.set_environment(),
    "override_contested: htcondor_came_later": lambda m: m.set_environment(rocm_runtime_override="never"),
    "unfit_gpu_visible: hip_picked_the_igpu": lambda m: m.file("/etc/environment").set_environment(),
    "devices_hidden: both_variables_count_from_one": lambda m: m.env(HIP_VISIBLE_DEVICES=0),
    "workload_cuda_build: pytorch_from_pypi": lambda m: m.torch(),
    "workload_not_linked: llama_cpp_without_hip": lambda m: m.file(
        "/srv/llama/libggml.so", binaries.elf(["gfx1030"], ["libamdhip64.so.6"])
    ),
    "workload_no_code: xnack_stated_for_a_chip_without_it": lambda m: m.program("/srv/app", ["gfx803"]),
    "workload_no_code: broken_by_the_override": lambda m: m.file("/etc/environment").set_environment(
        rocm_runtime_override="never"
    ),
    "workload_tensile_missing: wheel_lacks_what_the_system_has": lambda m: m.torch(targets=["gfx900"]),
    "wsl_runtime_shadowed: wheels_own_hsa_runtime": lambda m: m.remove(f"{SITE}/torch/lib/libhsa-runtime64.so"),
}
