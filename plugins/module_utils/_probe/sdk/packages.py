"""Installed ROCm packages, and the few others that building with ROCm or making a venv needs."""

from __future__ import annotations

import re
from typing import List

from ..._formats.errors import FormatError
from ..._formats.families import Vendor
from ..._model.installs import Package
from ..fs import tap
from ..fs.host import Host

DPKG_STATUS = "/var/lib/dpkg/status"
_MAX_DATABASE_BYTES = 64 << 20
_COMPONENTS = (
    "rocm|amdrocm|rocminfo|roc(?:blas|fft|rand|solver|sparse|prim|thrust|tracer|tx|alution|wmma|profiler)|"
    "hip(?:cc|blas|fft|rand|solver|sparse|cub|rtc|ify|tensor|fort|-)|amdhip|hsa-|hsakmt|(?:amd-)?comgr|miopen|rccl|"
    "amd-?smi|migraphx|composablekernel|openmp-extras|mivisionx|roc(?:decode|jpeg|shmem)"
)
ROCM = f"(?:lib)?(?:{_COMPONENTS})"
# Parts of ROCm only where they are AMD's.
_COMMON_NAMES = r"(?:half|rpp|rdc)(?:-dev|-devel)?[0-9.]*"
FOR_VENVS = r"python3\.[0-9]+-venv|python3-(?:pip|setuptools)-whl"
DNF5_HOOKS = "libdnf5-plugin-actions"
_FOR_BUILDS = r"g\+\+|gcc(?:-c\+\+)?|libstdc\+\+-[0-9]+-dev|(?:linux-headers|kernel-devel)\S*"
WANTED = rf"{ROCM}\S*|{_COMMON_NAMES}|amdgpu-dkms\S*|{_FOR_BUILDS}|{FOR_VENVS}|{DNF5_HOOKS}"
# Only AMD's classic versions carry the release as five or more digits, as in 1.0.0.60200-66.
_AMD_VERSION = re.compile(r"\.[3-9]0[0-9]0[0-9]-")


def probe(host: Host, wanted: str = WANTED) -> list[Package] | None:
    """None when there is no package database that can be read."""
    readers = {"dpkg": _dpkg, "pacman": _pacman, "rpm": _rpm}
    found: list[Package] | None = None
    for kind, path in databases(host):
        with host.guard(path):
            found = [*(found or []), *readers[kind](host, path, wanted)]
    return found


def with_versions_that_count(host: Host) -> list[Package] | None:
    """Debian's libraries do not tell their release. Other systems' do, and asking rpm takes long."""
    with host.guard(DPKG_STATUS):
        return _dpkg(host, DPKG_STATUS, r"lib(?:rocblas|amdhip64|hsa-runtime64)[0-9-]*")
    return None


def databases(host: Host) -> list[tuple[str, str]]:
    """The kind and the path of each that is there."""
    rpm_folders = ("/usr/lib/sysimage/rpm", "/var/lib/rpm")
    rpm = host.first(*(f"{top}/{name}" for top in rpm_folders for name in ("rpmdb.sqlite", "Packages*")))
    places = (("dpkg", DPKG_STATUS), ("pacman", "/var/lib/pacman/local"), ("rpm", rpm and rpm.rsplit("/", 1)[0]))
    return [(kind, path) for kind, path in places if path and host.exists(path)]


def dpkg_status(host: Host, path: str = DPKG_STATUS) -> str:
    return host.read_bytes(path, _MAX_DATABASE_BYTES).decode(errors="replace")


def files_of(host: Host, packages: list[Package], part_of_name: str) -> set[str] | None:
    """The base names that some packages own. None where that is not cheap to learn."""
    lists = [
        path
        for package in packages
        if part_of_name in package.name
        for path in (
            f"/var/lib/dpkg/info/{package.name}.list",
            f"/var/lib/dpkg/info/{package.name}:amd64.list",
            f"/var/lib/pacman/local/{package.name}-{package.version}/files",
        )
        if host.exists(path)
    ]
    lines = (line for path in lists for line in (host.read(path) or "").splitlines())
    return {line.rpartition("/")[2] for line in lines} if lists else None


def _package(name: str, version: str, maker: str, configured: bool = True) -> Package:
    from_amd = (
        re.match("amdrocm|.*-amdgpu$", name)
        or _AMD_VERSION.search(version)
        or re.search(r"amd\.com|Advanced Micro", maker)
    )
    vendor: Vendor = "amd" if from_amd else "distro"
    is_rocm = re.match(ROCM, name) or (from_amd and re.fullmatch(_COMMON_NAMES, name))
    return Package(name, version, vendor if is_rocm else None, configured)


def _dpkg(host: Host, path: str, wanted: str) -> list[Package]:
    text = f"\n{dpkg_status(host, path)}\n\n"
    packages = []
    for match in re.finditer(f"\nPackage: ({wanted})(?=\n)", text):
        fields = dict(re.findall(r"\n([\w-]+): (.*)", text[match.end() : text.find("\n\n", match.end())]))
        status = fields.get("Status", "").rpartition(" ")[2]
        if status not in ("not-installed", "config-files"):
            packages.append(
                _package(match[1], fields.get("Version", ""), fields.get("Maintainer", ""), status == "installed")
            )
    return packages


def _pacman(host: Host, path: str, wanted: str) -> list[Package]:
    rows = (name.rsplit("-", 2) for name in host.names(path) if name.count("-") >= 2)
    return [_package(name, f"{version}-{build}", "") for name, version, build in rows if re.fullmatch(wanted, name)]


def _rpm(host: Host, path: str, wanted: str) -> list[Package]:
    rows = rpm_rows(host, path, "%{NAME}", "%{VERSION}-%{RELEASE}", "%{VENDOR}")
    return [_package(name, version, vendor) for name, version, vendor in rows if re.fullmatch(wanted, name)]


def rpm_rows(host: Host, path: str, *columns: str) -> list[list[str]]:
    rows = tap.ask(host.capture, "rpm", " ".join(columns), List[List[str]], lambda: _from_rpm(host, path, columns))
    if rows is None:
        raise FormatError("rpm gave no answer when the capture was made")
    return [row for row in rows if len(row) == len(columns)]


def _from_rpm(host: Host, path: str, columns: tuple[str, ...]) -> list[list[str]]:
    """rpm has three database formats, so rpm itself reads them."""
    import shutil  # these take a tenth of what `gpulab-rocm run` may add
    import subprocess

    from ..fs import protection

    program = shutil.which("rpm")
    if not program or protection.first_unprotected(Host(), [program]):
        raise FormatError("reading it needs an rpm program that only root can alter")
    command = [program, "--dbpath", host.local(path), "-qa", "--nodigest", "--nosignature", "--qf"]
    try:
        done = subprocess.run([*command, "\t".join(columns) + "\n"], capture_output=True, timeout=30, check=True)
    except subprocess.SubprocessError as error:
        raise FormatError(f"rpm failed: {error}") from None
    return [line.split("\t") for line in done.stdout.decode(errors="replace").splitlines()]
