"""Virtual machines with Debian's kernel, boot loaders and initramfs-tools. The real amdgpu module loads without a GPU."""

from __future__ import annotations

import base64
import io
import shutil
import struct
import subprocess
import tarfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .hardware import Card, write_sysfs
from .hosts import Host, Lab, free_port, public_key
from .images import mmdebstrap
from .podman import AS_ROOT, LabError, run
from .progress import progress

_PACKAGES = (
    "linux-image-amd64,initramfs-tools,zstd,grub-pc-bin,grub2-common,systemd-sysv,dbus,udev,kmod,openssh-server,python3,"
    "systemd-boot,systemd-boot-efi,systemd-ukify,dosfstools,fdisk"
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
# GRUB's files stay, as on a host that has changed its loader.
_TO_SYSTEMD_BOOT = r"""
printf 'label: gpt\n,,U\n' | sfdisk --quiet /dev/vdb
udevadm settle
mkfs.vfat -F 32 /dev/vdb1
mkdir -p /efi
echo '/dev/vdb1 /efi vfat umask=0077 0 0' >> /etc/fstab
mount /efi
echo layout=uki > /etc/kernel/install.conf
echo 'root=/dev/vda1 ro quiet console=ttyS0 systemd.show_status=1' > /etc/kernel/cmdline
bootctl install --no-variables
kernel-install add "$(uname -r)" "/boot/vmlinuz-$(uname -r)" "/boot/initrd.img-$(uname -r)"
umount /efi
"""
_PLUG = r"""
mkdir /run/cards /run/cards/listed
base64 -d | tar -xC /run/cards
ln -s /run/cards/sys/devices/pci0000:00/* /run/cards/listed
mount --bind /run/cards/listed /sys/bus/pci/devices
mount --bind /run/cards/sys/devices/virtual/kfd/kfd /sys/devices/virtual/kfd/kfd
"""
_RESTART = """trap 'kill $!; wait; exit' TERM; while "$@" & wait $!; do :; done"""
_FLUSH = "sync && echo u > /proc/sysrq-trigger && sleep 3"
_FIRMWARE = Path("/usr/share/OVMF")
_ESP_BYTES = 512 << 20
_DRIVE = "if=virtio,format=raw,cache=unsafe"


def build_disk(folder: Path) -> Path:
    """It boots with GRUB. Each machine gets a copy."""
    disk, host = folder / "disk.img", Host("vm", free_port())
    with progress("Building the virtual machine's disk"):
        _build(folder, disk)
    direct = ["-kernel", f"{folder}/vmlinuz", "-initrd", f"{folder}/initrd.img", "-append", "root=/dev/vda1 rw quiet"]
    with progress("Installing GRUB from inside"), _running(disk, host, direct):
        host.sh(f"grub-install --target=i386-pc /dev/vda && update-grub && {_FLUSH}")
    return disk


@contextmanager
def under_grub(lab: Lab, original: Path) -> Iterator[Host]:
    disk, host = _copy(lab, original), Host("vm", free_port())
    with _running(disk, host, []):
        lab.add(host)
        yield host


@contextmanager
def under_systemd_boot(lab: Lab, original: Path) -> Iterator[Host]:
    """With UEFI firmware, and a unified kernel image on a second disk."""
    disk, esp, host = _copy(lab, original), lab.folder / "esp.img", Host("vm", free_port())
    with esp.open("wb") as stream:
        stream.truncate(_ESP_BYTES)
    with_esp = ["-drive", f"file={esp},{_DRIVE}"]
    with progress("Installing systemd-boot from inside"), _running(disk, host, with_esp):
        host.sh("sh -e", stdin=f"{_TO_SYSTEMD_BOOT}{_FLUSH}\n")
    variables = shutil.copy(_FIRMWARE / "OVMF_VARS_4M.fd", lab.folder)
    code = ["-drive", f"file={_FIRMWARE}/OVMF_CODE_4M.fd,if=pflash,format=raw,readonly=on"]
    # After a reset, the firmware unpacks itself over the last kernel. qemu still holds that code's translations, and
    # takes many minutes to drop them one by one. So each boot gets a new qemu.
    with _running(disk, host, [*with_esp, *code, "-drive", f"file={variables},if=pflash,format=raw", "-no-reboot"]):
        lab.add(host)
        yield host


def plug(lab: Lab, host: Host, cards: list[Card]) -> None:
    """Simulated cards, until the next boot. The module, its options and the kernel's log stay the real ones."""
    sysfs, packed = lab.folder / "cards/sys", io.BytesIO()
    write_sysfs(sysfs, cards)
    with tarfile.open(fileobj=packed, mode="w") as archive:
        archive.add(sysfs, "sys")
    shutil.rmtree(sysfs)
    host.sh(f"set -e\n{_PLUG}", stdin=base64.b64encode(packed.getvalue()).decode())


def _copy(lab: Lab, original: Path) -> Path:
    lab.folder.mkdir(parents=True, exist_ok=True)
    run("cp", "--sparse=always", original, lab.folder)
    return lab.folder / original.name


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
    console = disk.parent / "console.log"
    network = f"user,model=virtio-net-pci,restrict=on,hostfwd=tcp:127.0.0.1:{host.port}-:22"
    command = ["qemu-system-x86_64", "-accel", "tcg", "-smp", "2", "-m", "2G", "-display", "none", "-nic", network]
    command += ["-drive", f"file={disk},{_DRIVE}", "-serial", f"file:{console}"]
    with subprocess.Popen(["sh", "-c", _RESTART, "sh", *command, *options]) as qemu:

        def check_alive() -> None:
            if qemu.poll() is not None:
                raise LabError("qemu stopped")

        try:
            host.wait(900, check_alive)
            yield
        except Exception as error:
            error.add_note(f"The console ends with:\n{console.read_text(errors='replace')[-4000:]}")
            raise
        finally:
            qemu.terminate()
