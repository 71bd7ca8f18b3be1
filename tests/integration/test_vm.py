"""The real amdgpu module, after a real reboot, is the judge of the mask."""

import pytest

from lab.control import role
from lab.images import APT
from lab.vm import virtual_machine


@pytest.mark.vm
def test_dracut_puts_the_mask_into_the_image(lab, start):
    host = start("trixie", "gfx90c", setup=f"apt-get -qq update && {APT} install dracut zstd linux-image-cloud-amd64")
    in_image = "lsinitrd /boot/initrd.img-* -f etc/modprobe.d/zz-gpulab-rocm-ppfeaturemask.conf"
    assert host.ssh("command -v update-initramfs").returncode
    role(lab, "rocm_driver").ok()
    assert "ppfeaturemask=0xfff73fff" in host.sh(in_image)
    role(lab, "rocm_driver", rocm_driver_state="absent").ok()
    assert host.sh(in_image) == ""


@pytest.mark.vm
def test_the_mask_survives_a_reboot_and_can_be_removed(lab):
    with virtual_machine(lab) as host:

        def live():
            return host.sh("cat /sys/module/amdgpu/parameters/ppfeaturemask").strip()

        def driver(**options):
            # The machine has no GPU, so a target is named to have it served.
            variables = {f"rocm_driver_{name}": value for name, value in options.items()}
            return role(lab, "rocm_driver", rocm_tensile_targets="gfx90c", **variables).ok()

        boot = host.sh("cat /proc/sys/kernel/random/boot_id")
        driver(features_off="gfxoff")
        assert (live(), host.sh("cat /proc/sys/kernel/random/boot_id")) == ("0xfff7bfff", boot)
        driver(features_off="gfxoff", reboot=True)
        assert live() == "0xfff73fff"
        assert driver(features_off="gfxoff", reboot=True).changed == 0
        driver(state="absent")
        driver(state="absent", reboot=True)
        assert live() == "0xfff7bfff"

        host.sh("sed -i 's/quiet/quiet amdgpu.ppfeaturemask=0xfff7ffff/' /etc/default/grub && update-grub")
        # The machine goes down in the middle of the first probe, and closes no connection.
        host.sh(
            "rm /usr/sbin/shutdown; cat > /usr/sbin/shutdown; chmod +x /usr/sbin/shutdown",
            stdin="#!/bin/sh\ntouch /run/going\n",
        )
        host.sh("cat > .ssh/rc", stdin="[ ! -e /run/going ] || { sleep 3; sync; echo b > /proc/sysrq-trigger; }\n")
        driver(features_off="gfxoff", reboot=True)
        assert live() == "0xfff77fff"
