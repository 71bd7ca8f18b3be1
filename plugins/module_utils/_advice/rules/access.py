"""Findings about the device files."""

from __future__ import annotations

from typing import Iterator

from ..._formats.text import commands
from ..._model.facts import Facts
from ..._model.findings import Fix, Subject, by_inventory, by_site
from ..._model.health.sensors import NO_ANSWER
from ..._model.managed import RUN_SITE
from ..._model.places import Device, Place
from .rule import SITE, SITE_AGAIN, Raised, rule, severity_of

_PASS_IN = "Start the container or job with the devices, such as --device /dev/kfd --device /dev/dri."


def _how_to_admit(facts: Facts, place: Place, denied: list[Device]) -> Fix | str:
    if set(place.denied) <= set(place.lacks):
        return Fix("user", "Log in again: this login is older than its account's groups.")
    if not all(each.gid and int(each.mode or "0", 8) & 0o060 == 0o060 for each in denied):
        if facts.system.container:
            return "No udev runs in a container: have its host give them the gid of its render group, with mode 0660."
        return 'Give them to a group by udev: KERNEL=="kfd|renderD*", GROUP="render", MODE="0660".'
    groups = " ".join(sorted({str(each.group or each.gid) for each in denied}))
    if place.scope.kind == "service" and place.scope.name in facts.record.runtime.services:
        return f"Give it SupplementaryGroups={groups} in a drop-in that sorts after the others, and restart it."
    if place.scope.kind == "service":
        other_way = f"or give it SupplementaryGroups={groups}. Then restart it."
        if place.scope.name in facts.services:
            return by_site(f"Run {RUN_SITE}, {other_way}")
        return by_inventory(f"Add {place.scope.name} to rocm_runtime_services, {other_way}")
    if any(user.name == place.account for user in facts.users):  # the facts do not tell which variable names it
        step = f"Run {RUN_SITE} while rocm_runtime_users lists {place.account}"
    else:
        step = f"Add {place.account} to rocm_runtime_users"
    return by_inventory(f"{step}, and log in again.{_for_a_container(facts, denied)}")


def _for_a_container(facts: Facts, denied: list[Device]) -> str:
    """For devices that came in with their host's group. One that has a name here is joined as on any machine."""
    strangers = sorted({str(each.gid) for each in denied if each.group not in ("render", "video")})
    if not (facts.system.container and strangers):
        return ""
    return f" Or start the container with {' '.join(commands.line('--group-add', gid) for gid in strangers)}"


@rule("access", needs=["compute_gpus"])
def device_access_denied(facts: Facts) -> Raised:
    """An account, a group or a unit may not open /dev/kfd or a render node, or the devices are not passed in."""
    devices = {device.path: device for device in facts.devices}
    for place in (each for each in facts.places if each.denied):
        denied = [devices[path] for path in place.denied]
        seen = ", ".join(f"{each.path} (group {each.group or each.gid}, mode {each.mode})" for each in denied)
        is_unit = place.scope.kind == "service"
        yield (
            severity_of(place.need),
            Subject("software" if is_unit else "account", place.scope.name),
            f"{f'{place.scope.name} runs as {place.account}, who' if is_unit else place.account} may not open {seen}; one such device hides every GPU.",
            _how_to_admit(facts, place, denied),
        )
    for group in (each for each in facts.groups if each.denied):
        message = (
            f"The members of {group.name} may not open {', '.join(group.denied)}; one such device hides every GPU."
        )
        yield (
            "error",
            Subject("account", group.name),
            message,
            SITE_AGAIN if group.name in facts.record.admitted else SITE,
        )
    for subject, message in _not_passed_in(facts, devices):
        yield "error", subject, message, _PASS_IN


def _not_passed_in(facts: Facts, devices: dict[str, Device]) -> Iterator[tuple[Subject, str]]:
    for gpu in facts.compute_gpus:
        absent = [path for path in ("/dev/kfd", *gpu.render_nodes) if path in devices and not devices[path].present]
        if gpu.kfd_nodes is None and gpu.driver == "amdgpu" and gpu.health != NO_ANSWER:
            yield Subject("gpu", gpu.pci), f"A device cgroup withholds {gpu.pci} from this process."
        elif absent and gpu.render_nodes and facts.expects_devices:
            yield Subject("gpu", gpu.pci), f"The kernel offers {gpu.pci}, but {' and '.join(absent)} cannot be found."
    for device in facts.devices:
        if device.open_error == "EPERM":
            yield Subject("path", device.path), f"A device cgroup or security policy refuses {device.path}."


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


@rule("access")
def group_unknown(facts: Facts) -> Raised:
    """A group in `groups` does not exist, or its directory does not answer, so its access was not judged."""
    for group in facts.groups:
        if group.gid is None:
            yield (
                "warning",
                Subject("account", group.name),
                f"There is no group {group.name!r}.",
                "Create it, see that its directory answers, or correct rocm_runtime_groups.",
            )
