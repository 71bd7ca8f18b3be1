"""The boot tools here are scripts that log their arguments. The VM test runs Debian's real ones."""

import os

import pytest
from ansible_collections.gpulab.rocm.plugins.module_utils._change.boot import driver_options
from ansible_collections.gpulab.rocm.plugins.module_utils._formats.errors import Refused

from unit.boots import builder, old
from unit.machine import KERNEL
from unit.stand_ins import calls, tool

pytestmark = pytest.mark.sweep
OURS = "/etc/modprobe.d/zz-gpulab-rocm-ppfeaturemask.conf"
INITRD = f"/boot/initrd.img-{KERNEL}"
ENTRY = "/boot/loader/entries/a.conf"


@pytest.fixture
def host(machine):
    return builder(old(machine.gpus("gfx90c").kernel(), INITRD), "update-initramfs", INITRD)


def mask(machine, value=None, enable=None, disable=None, present=True, check_mode=False, replace=False):
    return driver_options.set_mask(machine.changes(check_mode), present, value, enable, disable, replace)


def test_set_again_and_remove(host):
    before = host.snapshot()
    planned = mask(host, disable=["gfxoff"], check_mode=True)
    assert (host.snapshot(), calls(host)) == (before, [])
    assert planned == mask(host, disable=["PP_GFXOFF_MASK"])
    assert (planned["value"], planned["reboot_required"], calls(host)) == (
        "0xfff73fff",
        True,
        [f"update-initramfs -u -k {KERNEL}"],
    )
    assert (mask(host, "0xFFF73FFF")["changed"], calls(host)) == (False, [])
    assert mask(host, present=False)["changed"]
    assert {key: value for key, value in host.snapshot().items() if key != "etc/modprobe.d"} == before


@pytest.mark.parametrize(
    ("parameter", "live", "configure"),
    [
        ("amdgpu/parameters/ppfeaturemask", "0xfff73fff", lambda host, on: mask(host, disable=["gfxoff"], present=on)),
        (
            "ttm/parameters/pages_limit",
            str((24 << 30) // os.sysconf("SC_PAGE_SIZE")),
            lambda host, on: driver_options.set_ttm_limit(host.changes(), 24 if on else None),
        ),
    ],
)
def test_a_reboot_stays_due_after_a_live_setting_is_removed(host, parameter, live, configure):
    host.file(f"/sys/module/{parameter}", live)
    assert not configure(host, True)["reboot_required"]
    assert configure(host, False)["reboot_required"]
    again = configure(host, False)
    assert (again["changed"], again["reboot_required"], host.facts().driver.reboot_required) == (False, True, True)
    assert not host.remove("/run").facts().driver.reboot_required


def test_bits_apply_to_someone_elses_value_and_never_to_the_live_one(host):
    host.file("/etc/modprobe.d/lact.conf", "options amdgpu ppfeaturemask=0xfff7ffff\n").file(
        "/sys/module/amdgpu/parameters/ppfeaturemask", "0x1"
    )
    result = mask(host, disable=["gfxoff", "ulv"])
    assert (result["value"], result["competing"]) == (
        "0xfff77eff",
        [{"file": "/etc/modprobe.d/lact.conf", "value": "0xfff7ffff"}],
    )
    assert mask(host, disable=["gfxoff"])["value"] == host.facts().driver.ppfeaturemask.configured == "0xfff77fff"
    assert host.path("/etc/modprobe.d/lact.conf").read_text() == "options amdgpu ppfeaturemask=0xfff7ffff\n"


def test_an_old_kernel_has_another_default(machine):
    result = mask(machine.file("/proc/sys/kernel/osrelease", "5.10.0-1"), disable=["gfxoff"])
    assert (result["value"], result["reboot_required"]) == ("0xffff3fff", False)
    assert "no initramfs" in result["msg"]


@pytest.mark.parametrize(
    ("others", "rebuilt"),
    [(["6.12.0-2"], ["6.12.0-2"]), (["6.1.0-9"], [KERNEL]), (["6.1.0-9", "6.12.0-10"], ["6.12.0-10", KERNEL])],
)
def test_one_older_image_stays_untouched(host, others, rebuilt):
    for release in others:
        host.kernel(release).file(f"/boot/initrd.img-{release}", "x")
    builder(host, "update-initramfs", *(f"/boot/initrd.img-{release}" for release in rebuilt))
    mask(host, disable=["gfxoff"])
    assert [call.split()[-1] for call in calls(host)] == rebuilt


@pytest.mark.parametrize(
    ("name", "image", "call"),
    [
        ("dracut", KERNEL, f"dracut --force /boot/initramfs-{KERNEL}.img {KERNEL}"),
        ("mkinitcpio", "linux", "mkinitcpio -p linux"),
    ],
)
def test_other_initramfs_tools(machine, name, image, call):
    machine.kernel().file(f"/boot/initramfs-{image}.img")
    if name == "mkinitcpio":
        machine.file(f"/lib/modules/{KERNEL}/pkgbase", "linux")
    mask(builder(machine, name, f"/boot/initramfs-{image}.img"), "0x1")
    assert calls(machine) == [call]
    assert any(OURS in path.read_text() for path in machine.root.glob("etc/dracut.conf.d/*")) == (name == "dracut")


def test_a_full_boot_partition_stops_it_first(host):
    disk = os.statvfs(host.root)
    os.truncate(host.path(f"/boot/initrd.img-{KERNEL}"), disk.f_bavail * disk.f_frsize)
    with pytest.raises(Refused, match="MiB free"):
        mask(host, disable=["gfxoff"])
    assert not host.path(OURS).exists()
    host.remove("/boot")


@pytest.mark.parametrize("present", [True, False])
def test_an_interrupted_rebuild_is_redone(host, present):
    mask(host, "0x1")
    with pytest.raises(Refused, match="update-initramfs"):
        mask(tool(host, "update-initramfs", "kill -9 $$"), "0x2", present=present)
    calls(host)
    assert host.plan("driver", rocm_driver_state="absent")["mask"]
    assert mask(builder(host, "update-initramfs", INITRD), "0x2", present=present)["changed"]
    assert (len(calls(host)), mask(host, "0x2", present=present)["changed"]) == (1, False)


def test_grub_in_charge(host):
    theirs = 'GRUB_CMDLINE_LINUX_DEFAULT="quiet amdgpu.ppfeaturemask=0xffffffff"\n'
    assert mask(tool(host, "update-grub").file("/etc/default/grub", theirs), disable=["gfxoff"])["method"] == "grub"
    assert (calls(host), host.facts().driver.ppfeaturemask.configured) == (["update-grub"], "0xffff7fff")
    assert not mask(host, disable=["gfxoff"])["changed"]
    mask(host, present=False)
    assert (host.facts().driver.ppfeaturemask.configured, host.path("/etc/default/grub").read_text()) == (
        "0xffffffff",
        theirs,
    )


def test_grubby_replaces_only_with_consent_and_restores(host):
    tool(host, "grubby", f'echo "options ro ${{2#--args=}}" > {host.path(ENTRY)}').file(
        ENTRY, "options ro amdgpu.ppfeaturemask=0xffffffff\n"
    )
    with pytest.raises(Refused, match="replace: true"):
        mask(host, disable=["gfxoff", "ulv"])
    mask(host, disable=["gfxoff", "ulv"], replace=True)
    assert mask(host, disable=["gfxoff"])["value"] == "0xffff7fff"
    assert not mask(host, disable=["gfxoff"])["changed"]
    mask(host, present=False)
    assert host.path(ENTRY).read_text() == "options ro amdgpu.ppfeaturemask=0xffffffff\n"


@pytest.mark.parametrize("module", ["ttm", "amdttm"])
def test_the_ttm_limit_goes_to_the_module_in_use(host, module):
    host.file(f"/sys/module/{module}/parameters/pages_limit", "1000")
    assert driver_options.set_ttm_limit(host.changes(), "24 GiB")["reboot_required"]
    assert host.facts().driver.ttm_pages_limit[module].configured == str((24 << 30) // os.sysconf("SC_PAGE_SIZE"))
    with pytest.raises(Refused, match="leaves nothing"):
        driver_options.set_ttm_limit(host.changes(), 32)
