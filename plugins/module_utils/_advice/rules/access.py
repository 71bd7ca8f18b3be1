"""Findings about the device files."""

from __future__ import annotations

from ..._probe.model import Facts, Subject
from .rule import Raised, rule

_PASS_IN = "Start the container or job with the devices, such as --device /dev/kfd --device /dev/dri."


@rule("access")
def device_access_denied(facts: Facts) -> Raised:
    """An account may not open /dev/kfd or a render node, or the devices are not passed in."""
    if not facts.compute_gpus:
        return
    devices = {device.path: device for device in facts.devices}
    for user in facts.users:
        if user.denied:
            denied = [devices[path] for path in user.denied]
            seen = ", ".join(f"{each.path} (group {each.group or each.gid}, mode {each.mode})" for each in denied)
            if all(each.gid and int(each.mode or "0", 8) & 0o060 == 0o060 for each in denied):
                fix = f"Add {user.name} to rocm_runtime_users, and log in again."
                fix += "".join(
                    {f" In a container: --group-add {each.gid}." for each in denied if facts.system.container}
                )
            else:
                fix = 'Give them to a group by udev: KERNEL=="kfd|renderD*", GROUP="render", MODE="0660".'
            yield (
                "error",
                Subject("account", user.name),
                f"{user.name} may not open {seen}; one such device hides every GPU.",
                fix,
            )

    # A copied tree or a mounted image has no device files, and that says nothing.
    expects_devices = facts.root == "/" or any(device.present for device in facts.devices)
    for gpu in facts.compute_gpus:
        absent = [path for path in ("/dev/kfd", *gpu.render_nodes) if path in devices and not devices[path].present]
        if gpu.kfd_nodes is None and gpu.driver == "amdgpu":
            yield "error", Subject("gpu", gpu.pci), f"A device cgroup withholds {gpu.pci} from this process.", _PASS_IN
        elif absent and gpu.render_nodes and expects_devices:
            yield (
                "error",
                Subject("gpu", gpu.pci),
                f"The kernel offers {gpu.pci}, but {' and '.join(absent)} cannot be found.",
                _PASS_IN,
            )
    for device in facts.devices:
        if device.open_error == "EPERM":
            yield (
                "error",
                Subject("path", device.path),
                f"A device cgroup or security policy refuses {device.path}.",
                _PASS_IN,
            )


@rule("access")
def kfd_unusable(facts: Facts) -> Raised:
    """The driver itself refuses to open /dev/kfd. It looks like a permission fault and is not."""
    for device in facts.devices:
        if device.open_error not in (None, "EPERM"):
            yield (
                "error",
                Subject("path", device.path),
                f"Opening {device.path} fails with {device.open_error}, whatever its permissions.",
                "Reboot, and read dmesg. If something unbinds or removes a GPU at run time, stop it: "
                "hide a GPU with ROCR_VISIBLE_DEVICES instead.",
            )


@rule("access")
def user_unknown(facts: Facts) -> Raised:
    """An account in `users` does not exist, so its access was not judged."""
    for user in facts.users:
        if not user.exists:
            yield (
                "warning",
                Subject("account", user.name),
                f"There is no account {user.name!r}.",
                "Create it, or correct rocm_runtime_users.",
            )
