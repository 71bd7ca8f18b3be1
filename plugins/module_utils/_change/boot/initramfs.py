"""Rebuilds boot images, which hold their own copy of modprobe.d."""

from __future__ import annotations

import os
from typing import NamedTuple

from ..._formats.errors import Refused
from ..._probe.machine import boot, system
from ..changes import Changes


class Image(NamedTuple):
    path: str
    command: list[str]


def to_rebuild(changes: Changes) -> list[Image]:
    """The newest kernel's image and the running one's, but never all: an older one stays to boot from."""
    images = {release: _image(changes, release) for release in boot.kernels(changes.host)}
    releases = [release for release, image in images.items() if image]
    running = system.kernel_release(changes.host)
    chosen = [release for release in releases if release in (running, releases[-1])]
    if len(chosen) == len(releases) > 1:
        chosen = chosen[-1:]
    return list(filter(None, (images[release] for release in chosen)))


def check_room(changes: Changes, images: list[Image]) -> None:
    """Each tool writes the new image beside the old one."""
    for image in images:
        local = changes.host.local(image.path)
        needed, disk = int(os.path.getsize(local) * 1.2), os.statvfs(local)
        free = disk.f_bavail * disk.f_frsize
        if free < needed:
            raise Refused(
                f"Rebuilding {image.path} needs {needed >> 20} MiB, and /boot has {free >> 20} MiB free. "
                "Remove an old kernel first. Nothing was changed."
            )


def _image(changes: Changes, release: str) -> Image | None:
    host = changes.host
    preset = host.line(f"{boot.modules_folder(host, release)}/pkgbase")
    path = host.first(
        f"/boot/initrd.img-{release}",
        f"/boot/initramfs-{release}.img",
        f"/boot/initrd-{release}",
        f"/boot/initramfs-{preset}.img",
    )
    commands = (
        ["update-initramfs", "-u", "-k", release],
        ["mkinitcpio", "-p", preset] if preset else ["mkinitcpio", "-k", release, "-g", path or ""],
        ["dracut", "--force", path or "", release],
    )
    command = next((each for each in commands if changes.which(each[0])), None)
    return Image(path, command) if path and command else None
