"""Builds the lab's images from Debian's archive, with no container registry.

`trixie` and `forky` are bare hosts. The others add a layer to one of those, so that tests share its disk.
"""

from __future__ import annotations

import hashlib
import tempfile
from pathlib import Path

from .podman import AS_ROOT, SOURCE, WORK, LabError, one_at_a_time, podman, run
from .progress import progress

REPOSITORY = "localhost/gpulab-rocm-lab"
DRIVER = SOURCE / "driver"
SUITES = ("bookworm", "trixie", "forky")
BASE_PACKAGES = "python3,python3-apt,openssh-server,passwd,sudo,ca-certificates"
APT = "DEBIAN_FRONTEND=noninteractive apt-get -qq --no-install-recommends"
SDK = "hipcc g++ rocminfo librocblas-dev"
ADD_EXPERIMENTAL = (
    'awk \'$3 == "forky" {$3 = "experimental"; print; $3 = "sid"; print}\' /etc/apt/sources.list'
    " > /etc/apt/sources.list.d/experimental.list"
)
WHEEL_LIBRARIES = (
    "librocfft0 libhipfft0 libhipblas3 librocthrust-dev libmiopen1 libhiprand1 libhipsparse4 libhipsolver1 librccl1"
    " libhipblaslt1"
)
LAYERS = {
    "trixie-sdk": ("trixie", f"apt-get -qq update && {APT} install {SDK}"),
    "forky-sdk": ("forky", f"apt-get -qq update && {APT} install {SDK}"),
    "forky-llama": (
        "forky-sdk",
        f"apt-get -qq update && {APT} install llama.cpp-tools libggml0-backend-hip python3-gguf",
    ),
    "forky-recipes": ("forky-llama", f"apt-get -qq update && {APT} install systemd dbus mount ansible-core git"),
    "trixie-cmake": ("trixie-sdk", f"apt-get -qq update && {APT} install cmake make"),
    "forky-cmake": ("forky-sdk", f"apt-get -qq update && {APT} install cmake make"),
    "forky-cluster": (
        "forky-llama",
        f"apt-get -qq update && {APT} install slurmd slurmctld slurm-client munge iproute2 podman crun udev",
    ),
    "experimental-sdk": ("forky", f"{ADD_EXPERIMENTAL} && apt-get -qq update && {APT} -t experimental install {SDK}"),
    "forky-programs": (
        "forky-llama",
        f"apt-get -qq update && {APT} install whisper.cpp-tools rocm-opencl-icd ocl-icd-libopencl1 clpeak lmod",
    ),
    "experimental-libraries": (
        "experimental-sdk",
        f"apt-get -qq update && {APT} -t experimental install {WHEEL_LIBRARIES}",
    ),
    # The two cannot stand together. It has what each depends on, and their packages in /srv.
    "experimental-modules": (
        "experimental-sdk",
        "apt-get -qq update && cd /srv && for each in lmod environment-modules; do"
        f" {APT} install $each && dpkg --purge $each && apt-get -qq download $each || exit; done",
    ),
    "trixie-wine": ("trixie", f"apt-get -qq update && {APT} install wine wine64"),
    "trixie-tools": (
        "trixie",
        f"apt-get -qq update && {APT} install systemd dbus gnupg dpkg-dev apt-utils rpm createrepo-c dnf dnf-plugins-core zypper"
        " pacman-package-manager libarchive-tools zstd promtool",
    ),
    "trixie-monitoring": ("trixie-tools", f"apt-get -qq update && {APT} install prometheus-node-exporter cron"),
    "trixie-unattended": ("trixie", f"apt-get -qq update && {APT} install unattended-upgrades"),
    "trixie-dkms": ("trixie-tools", f"apt-get -qq update && {APT} install dkms linux-headers-amd64 initramfs-tools"),
}


def image(name: str) -> str:
    """The reference of a lab image, built on first use. Any other name is taken as a stock image."""
    if name not in SUITES and name not in LAYERS:
        return name
    recipe = repr((BASE_PACKAGES, LAYERS.get(name)))
    reference = f"{REPOSITORY}:{name}-{hashlib.sha256(recipe.encode()).hexdigest()[:8]}"
    with one_at_a_time(name):
        try:
            podman("image", "exists", reference)
        except LabError:
            if name in SUITES:
                _bootstrap(name, reference)
            else:
                _add_layer(name, reference)
    return reference


def _bootstrap(suite: str, reference: str) -> None:
    WORK.mkdir(exist_ok=True)
    with progress(f"Building a Debian {suite} image"), tempfile.TemporaryDirectory(dir=WORK) as folder:
        archive = Path(folder) / "root.tar"
        mmdebstrap(suite, archive, BASE_PACKAGES)
        podman("import", archive, reference)


def mmdebstrap(suite: str, target: Path, packages: str, *options: str) -> None:
    run(
        *AS_ROOT, "mmdebstrap", "--variant=apt", f"--include={packages}",
        '--aptopt=Acquire::Check-Valid-Until "false"', '--aptopt=Acquire::Languages "none"',
        "--dpkgopt=force-unsafe-io", *options, suite, target,
    )  # fmt: skip


def _add_layer(name: str, reference: str) -> None:
    parent, script = LAYERS[name]
    base, container = image(parent), f"gpulab-rocm-build-{name}"
    with progress(f"Building the {name} image"):
        try:
            podman(
                "run",
                "--replace",
                "--name",
                container,
                "--network=host",
                base,
                "sh",
                "-c",
                f"{script} && apt-get clean",
            )
            podman("commit", "--quiet", container, reference)
        finally:
            podman("rm", "--force", "--ignore", container)


def driver_folder() -> Path:
    """The simulated driver, kfdsim.so, and its interpreter, rdna2.so. A container gives them recent kernel headers."""
    sources = [path.read_bytes() for path in sorted(DRIVER.rglob("*")) if path.is_file()]
    folder = WORK / f"driver-{hashlib.sha256(b''.join(sources)).hexdigest()[:8]}"
    with one_at_a_time("driver"):
        if not (folder / "rdna2.so").exists():
            base = image("trixie")
            folder.mkdir(exist_ok=True)
            script = (
                f"apt-get -qq update && {APT} install gcc libc6-dev && "
                "/src/build /out kfdsim.so && /src/build /out rdna2.so"
            )
            with progress("Compiling the simulated GPU driver"):
                mounts = ("-v", f"{DRIVER}:/src:ro", "-v", f"{folder}:/out")
                podman("run", "--rm", "--network=host", *mounts, base, "sh", "-c", script)
    return folder


def remove_all() -> None:
    references = podman("images", "--format={{.Repository}}:{{.Tag}}", REPOSITORY).split()
    if references:
        podman("rmi", "--force", *references)
