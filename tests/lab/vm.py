"""A virtual machine with Debian's kernel, GRUB and initramfs-tools. The real amdgpu module loads without a GPU."""

from __future__ import annotations

import struct
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .hosts import Host, Lab, free_port, public_key
from .images import mmdebstrap
from .podman import AS_ROOT, LabError, run
from .progress import progress

_PACKAGES = (
    "linux-image-amd64,initramfs-tools,zstd,grub-pc-bin,grub2-common,systemd-sysv,dbus,udev,kmod,openssh-server,python3"
)
_SECTORS, _FIRST_SECTOR = 4 << 20, 2048
# amdgpu is in the initramfs, so that an option takes effect only if the image is rebuilt.
_BEFORE = r"""
mkdir -p "$1/etc/initramfs-tools/conf.d" "$1/etc/systemd/network" "$1/root/.ssh" "$1/etc/default"
printf 'MODULES=list\nCOMPRESSLEVEL=1\nRESUME=none\n' > "$1/etc/initramfs-tools/conf.d/lab"
printf 'virtio_pci\nvirtio_blk\next4\namdgpu\n' > "$1/etc/initramfs-tools/modules"
printf '[Match]\nName=e*\n[Network]\nDHCP=yes\n' > "$1/etc/systemd/network/lab.network"
echo '/dev/vda1 / ext4 defaults 0 0' > "$1/etc/fstab"
"""
_AFTER = r"""
printf 'GRUB_TIMEOUT=0\nGRUB_TERMINAL=console\nGRUB_CMDLINE_LINUX_DEFAULT="quiet"\n' > "$1/etc/default/grub"
echo 'GRUB_CMDLINE_LINUX="console=ttyS0 systemd.show_status=1"' >> "$1/etc/default/grub"
chroot "$1" systemctl enable systemd-networkd
"""


@contextmanager
def virtual_machine(lab: Lab) -> Iterator[Host]:
    lab.folder.mkdir(parents=True, exist_ok=True)
    disk, host = lab.folder / "disk.img", Host("vm", free_port())
    with progress("Building the virtual machine's disk"):
        _build(lab.folder, disk)
    direct = [
        "-kernel",
        f"{lab.folder}/vmlinuz",
        "-initrd",
        f"{lab.folder}/initrd.img",
        "-append",
        "root=/dev/vda1 rw quiet",
    ]
    with progress("Installing GRUB from inside"), _running(disk, host, direct):
        host.sh(
            "grub-install --target=i386-pc /dev/vda && update-grub && sync && echo u > /proc/sysrq-trigger && sleep 3"
        )
    with _running(disk, host, []):
        lab.add(host)
        yield host


def _build(folder: Path, disk: Path) -> None:
    root = folder / "root"
    hooks = (
        f"--setup-hook={_BEFORE}",
        f"--customize-hook={_AFTER}",
        f"--customize-hook=upload {public_key()} /root/.ssh/authorized_keys",
    )
    try:
        mmdebstrap("trixie", root, _PACKAGES, *hooks)
        run(*AS_ROOT, "install", "-m644", root / "vmlinuz", root / "initrd.img", folder)
        with disk.open("wb") as stream:
            partition = struct.pack("<B3xB3xII", 0x80, 0x83, _FIRST_SECTOR, _SECTORS - _FIRST_SECTOR)
            stream.write(bytes(446) + partition + bytes(48) + b"\x55\xaa")
            stream.truncate(_SECTORS * 512)
        size = f"{(_SECTORS - _FIRST_SECTOR) // 2}k"
        run(*AS_ROOT, "mke2fs", "-q", "-t", "ext4", "-E", f"offset={_FIRST_SECTOR * 512}", "-d", root, disk, size)
    finally:
        run(*AS_ROOT, "rm", "-rf", "--one-file-system", root)


@contextmanager
def _running(disk: Path, host: Host, options: list[str]) -> Iterator[None]:
    network = f"user,model=virtio-net-pci,restrict=on,hostfwd=tcp:127.0.0.1:{host.port}-:22"
    command = ["qemu-system-x86_64", "-accel", "tcg", "-smp", "2", "-m", "2G", "-display", "none", "-nic", network]
    command += ["-drive", f"file={disk},if=virtio,format=raw", "-serial", f"file:{disk.parent / 'console.log'}"]
    with subprocess.Popen([*command, *options]) as qemu:

        def check_alive() -> None:
            if qemu.poll() is not None:
                raise LabError("qemu stopped")

        try:
            host.wait(600, check_alive)
            yield
        finally:
            qemu.terminate()
