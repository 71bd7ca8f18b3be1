"""Each kind of file that is read, and what is kept of it. The first row that fits its path counts."""

from __future__ import annotations

import fnmatch
import posixpath
import re
from typing import Callable, Iterable

from ..._probe.places.environment import GPU_VARIABLE
from . import binaries, boot_files, logs, machine_files, records, scripts, settings
from .relevance import GPU_WORD, Context, Filter, matches, public

_PARTITION = r"(?:/efi|/boot)/"
_SITE = r".*/(?:site|dist)-packages/"
_OF_LXC = r"^\[|^(?:lxc\.mount\.entry|dev[0-9]+) *[:=] */dev/(?:kfd|dri)[\w/]*|^lxc\.cgroup2?\.devices\.allow *[:=] *(?:c +[0-9*]+|a)"
_FIRST_WORD = r"\A\ufeff?\s*\S+"

# fmt: off
TEXTS: dict[str, Filter] = {
    r"/sys/.*": machine_files.sysfs,
    r"/proc/\w+/environ": settings.environ,
    r"/proc/\w+/cmdline": machine_files.cmdline,
    r"/proc/\w+/status": machine_files.process_status,
    r"/proc/\w+/stat": machine_files.process_stat,
    r"/proc/\w+/cgroup": matches(r"^[^:\n]*:[^:\n]*:/system\.slice/.*"),
    r"/proc/\w+/mountinfo": machine_files.mount_table,
    r"/proc/stat": public(matches(r"^btime [0-9]+")),
    r"/proc/meminfo": public(matches(r"^MemTotal:\s*[0-9]+ kB")),
    r"/proc/uptime": public(matches(r"\A[0-9.]+")),
    r"/proc/sys/kernel/osrelease": public(matches(r"\A\s*[0-9]\S*")),
    r"/proc/sys/kernel/hostname|/etc/hostname": machine_files.hostname,
    r"/proc/cmdline|/etc/kernel/cmdline|/etc/cmdline\.d/.*": boot_files.command_line,
    r"/proc/sys/.*|/etc/machine-id|/etc/kernel/entry-token|.*/modules/[^/]+/(?:pkg|kernel)base": matches(_FIRST_WORD),
    r"/proc/.*|/etc/(?:passwd|group)": matches("(?!)"),
    r"/dev/kmsg": logs.ring,
    r"/var/log/kern\.log.*": logs.kern_log,
    r"/var/log/(?:dpkg|pacman|dnf\.rpm)\.log[^/]*": logs.package_log,
    r"/var/log/audit/.*": machine_files.denials,
    r"(?:/etc|/usr/lib)/os-release": public(matches(r"""^\W*(?:ID|ID_LIKE|VERSION_ID|\w+_CODENAME)\s*=[\w"'. \r-]*""")),
    r"/etc/subgid": machine_files.subgid,
    r"/etc/gpulab-rocm/held-back": machine_files.account_list,
    r"/run/gpulab-rocm-driver-failed": machine_files.failed_build,
    r"/run/gpulab-rocm-.*": public(matches(r"^[-\w,.]+$")),
    # The driver and the boot
    r".*/modprobe\.d/.*": boot_files.modprobe,
    r".*/modules\.(?:dep|builtin)": matches(r"/amdgpu\.ko|\A\S"),
    r"/boot/config-.*": matches(r"CONFIG_HSA_AMD=\w|\A\S"),
    r"/etc/kernelstub/configuration": boot_files.kernelstub,
    r"/run/ostree/staged-deployment": boot_files.staged_deployment,
    rf"{_PARTITION}.*|/etc/limine.*|/etc/default/limine": boot_files.menu,
    r"/etc/(?:crontab|cron\.d/.*)": machine_files.crontab,
    r".*/amdgpu\.ids": public(matches(r"(?i)^[0-9A-F]{4},\s*[0-9A-F]{1,2},\s*(?:AMD |ATI )[ -~]+")),
    r".*/pci\.ids": public(matches(r"^1002 .*|^\t[0-9a-f]{4}  .*\[(?:Radeon|Instinct|FirePro).*\].*")),
    # Packages
    r"/var/lib/dpkg/status": machine_files.dpkg_status,
    r"/var/lib/(?:dpkg/info/.*\.list|pacman/local/.*/files)": matches(r"[^/\n]*(?:Tensile|Kernels\.so)[^/\n]*$"),
    r"/var/lib/pacman/local/.*/desc": machine_files.pacman_description,
    r"/etc/apt/sources\.list.*": machine_files.apt_source,
    r"/etc/apt/preferences.*": matches(r"^[ \t]*Pin:.*repo\.radeon\.com"),
    r"/etc/(?:yum\.repos\.d|zypp/repos\.d)/.*": matches(r"/amdgpu/[0-9.]+/"),
    r"/etc/dnf/(?:dnf|plugins/versionlock)\.conf": matches(r"^(?:\[main\]|(?:exclude(?:pkgs)?|plugins|enabled|locklist)\s*[=:].*(?:\n[ \t]+[^\s=]+$)*)"),
    r"/etc/(?:dnf/.*|zypp/locks)|.*/versionlock[^/]*": machine_files.package_locks,
    # Installs and programs
    r"/etc/ld\.so\.conf.*": matches(r"^[ \t]*(?:/|include\s)[^#\n]*"),
    r".*\.icd|.*/\.info/version[^/]*": matches(_FIRST_WORD),
    r".*/pyvenv\.cfg": matches(r"(?i)^\s*(?:home|include-system-site-packages|uv|version(?:_info)?)\s*=.*"),
    r".*/torch/version\.py": matches(r"^\ufeff?(?:__version__|hip|cuda)\s*(?::[^=\n]+)?=\s*(?:None|['\"][^'\"\n]*['\"])|\A\S"),
    r".*/build_info\.py": matches(r"""is_(?:cuda|rocm)_build['"]\s*[,:]\s*(?:True|False)"""),
    r".*/flash_attn_interface\.py": matches(r"FLASH_ATTENTION_TRITON_AMD_ENABLE|import flash_attn_2_cuda\s+except ImportError|from aiter"),
    rf"{_SITE}[^/]+\.dist-info/RECORD": machine_files.installed_files,
    r".*/(?:uv\.lock|pyproject\.toml)": matches(r"""["'](?:torch|jax|tensorflow|cupy|onnxruntime|vllm)(?:-rocm)?["'\[ <>=~;@]"""),
    r".*/CMakeLists\.txt": matches(r"(?i)^[ \t]*find_package\s*\(\s*(?:hip|hipblas|rocblas)\b"),
    r".*/flatpak/(?:overrides/.*|app/.*/metadata)": matches(r"^devices=.*|^filesystems=(?=.*host-os)|(?<=[=;])host-os"),
    r".*/meta/snap\.yaml": matches(r"^confinement: *\w+"),
    r"/var/lib/snapd/apparmor/.*": matches(r"/dev/kfd|complain"),
    # Places
    r"/(?:etc|run)/cdi/.*": matches(r"/dev/kfd|/dev/dri/renderD[0-9]+|HSA_OVERRIDE_GFX_VERSION"),
    r".*/containers\.conf": lambda _context, _path, text: "keep-groups\n" * bool(re.search(r"(?m)^[^#\n]*(?:keep-groups|keep_original_groups)", text)),
    r"/etc/pve/lxc/.*|/var/lib/lxc/.*": matches(_OF_LXC),
    r".*\.(?:service|container)|.*/systemd/.*\.conf": settings.unit,
    r"/etc/environment|/etc/security/pam_env\.conf|.*/environment\.d/.*|.*\.fish|.*/fish_variables|/etc/gpulab-rocm/.*-variables": settings.variables,
    r".*/(?:slurm|gres|cgroup|slurm-gres)\.conf": settings.slurm_conf,
}
RECORDS: dict[str, Callable[[Context, str], object]] = {
    r"/(?:var/lib|etc)/gpulab-rocm/.*\.json|.*/gpulab-rocm\.json(?<!/cdi/gpulab-rocm\.json)": records.own_record,
    r"(?!/(?:etc|run)/cdi/).*\.json|.*/conda-meta/state": records.container_record,
}
BINARIES: dict[str, Callable[[Context, str, bytes], bytes]] = {
    r"/etc/ld\.so\.cache": binaries.loader_cache,
    r".*/TensileLibrary[^/]*\.(?:dat|dat\.zlib|yaml)": binaries.tensile_index,
    r"/sys/firmware/efi/efivars/(?:Loader|Stub)[^/]*": binaries.loader_variable,
    r"/sys/firmware/efi/efivars/SecureBoot-[^/]*": binaries.secure_boot,
}
# fmt: on
KEY_LISTS = re.compile(r"/sys/firmware/efi/[^/]+/(?:MokList|db-)[^/]*")
CERTIFICATES = re.compile(r".*\.(?:der|pub|pem|crt|cer|x509)")
LOGS = re.compile(r"/var/log/.*|/dev/kmsg")


def row_for(rows: Iterable[str], paths: Iterable[str]) -> tuple[str, str] | None:
    """The row's pattern, and the path that it fits. A file has several if links led to it."""
    return next(((row, path) for path in paths for row in rows if re.fullmatch(row, path, re.DOTALL)), None)


def filter_for(context: Context, paths: list[str], text: str) -> tuple[Filter, str]:
    """A file that no row knows is one that another names, or is taken for a script. That keeps the least."""
    if found := row_for(TEXTS, paths):
        return TEXTS[found[0]], found[1]
    if any(fnmatch.fnmatchcase(path, pattern) for path in paths for pattern in context.variable_files):
        return settings.variables, paths[0]
    if not context.slurm_files.isdisjoint(map(posixpath.basename, paths)):
        return settings.slurm_conf, paths[0]
    is_a_script = text.startswith("#!") or paths[0].endswith("sh") or GPU_VARIABLE.search(text) or "export " in text
    is_of_gpu_software = paths[0].startswith(("/etc/", "/opt/", "/usr/")) and GPU_WORD.search(paths[0])
    return (settings.of_gpu_software if is_of_gpu_software and not is_a_script else scripts.script), paths[-1]
