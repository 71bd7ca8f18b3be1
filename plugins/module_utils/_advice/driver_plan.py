"""What the kernel driver needs on a host."""

from __future__ import annotations

from typing import Any, NamedTuple, Sequence

from .._formats.errors import Refused
from .._formats.versions import version_tuple
from .._probe import boot
from .._probe.model import Facts
from . import keeping, mask, package_names, releases, repositories, sdk_plan
from .apu import apu_bytes
from .routes import Policy
from .rules.driver import is_ryzen


class Choice(NamedTuple):
    source: str = "auto"
    ppfeaturemask: object = "auto"
    features_on: Sequence[str] = ()
    features_off: Sequence[str] = ()
    apu_memory: object = None
    replace: bool = False
    policy: Policy = Policy()
    mirror: repositories.Mirror = repositories.Mirror()


def removal(facts: Facts) -> dict[str, Any]:
    recorded = facts.record.boot
    return {
        "mask": {"state": "absent"} if "ppfeaturemask" in recorded else None,
        "ttm": {"state": "absent"} if "ttm" in recorded else None,
        "packages": sdk_plan.removal(facts, "driver"),
    }


def plan(facts: Facts, choice: Choice) -> dict[str, Any]:
    """A setting that is no longer asked for is taken away again. The DKMS driver goes only for `inbox`."""
    steps = removal(facts)
    value = (
        None
        if str(choice.ppfeaturemask).strip().lower() in ("auto", "", "none")
        else mask.parse_value(choice.ppfeaturemask)
    )
    on, off = mask.parse_bits(choice.features_on), mask.parse_bits(choice.features_off)
    mask.apply(0, choice.features_on, choice.features_off)
    # GFXOFF hangs compute on gfx90c. The mask applies to every card and costs idle power, so no other GPU gets it.
    missing = keeping.missing_cards(facts, choice.policy).values() if "ppfeaturemask" in facts.record.boot else ()
    if value is None and "gfx90c" in (*missing, *(gpu.gfx for gpu in facts.compute_gpus)):
        off |= mask.parse_bits("gfxoff") & ~on
    if value is not None:
        steps["mask"] = {
            "value": boot.mask_text(mask.apply(value, mask.names(on), mask.names(off))),
            "replace": choice.replace,
        }
    elif on or off:
        steps["mask"] = {"enable": mask.names(on), "disable": mask.names(off), "replace": choice.replace}
    has_apu = any(gpu.integrated for gpu in facts.compute_gpus)
    if choice.apu_memory not in (None, "") and apu_bytes(
        choice.apu_memory, facts.system.memory_bytes if has_apu else None
    ):
        if has_apu:
            steps["ttm"] = {"size": choice.apu_memory, "replace": choice.replace}
        elif not any(gpu.integrated for gpu in facts.gpus):
            steps["ttm"] = None  # it is still asked for, and the APU may be back at the next boot
    if choice.source == "dkms":
        steps["packages"] = _dkms(facts, choice)
    elif choice.source == "auto":
        steps["packages"] = sdk_plan.transaction(facts, "driver")
    return steps


def why_no_reboot(facts: Facts, controller_boot_id: str | None) -> str | None:
    """Ansible itself spares only a local connection, and a controller is often reached over ssh like any host."""
    if facts.system.container:
        return "it is a container, and the driver is its host's"
    if facts.system.boot_id and facts.system.boot_id == controller_boot_id:
        return "Ansible is running on it"
    return None


def _dkms(facts: Facts, choice: Choice) -> dict[str, Any]:
    driver = facts.driver
    if driver is None or (driver.dkms_installed and "amdgpu" not in facts.record.repositories):
        return sdk_plan.transaction(facts, "driver")
    if not driver.dkms_installed:
        _check_dkms(facts)
    offered = [each for each in releases.AMD if repositories.supports(each, facts.system)]
    if not offered:
        raise Refused(f"rocm_driver_source: AMD offers no DKMS driver for {repositories.system_name(facts.system)}.")
    installed = version_tuple(facts.active.version) if facts.active and facts.active.layout != "distro" else ()
    release = next((each for each in offered if version_tuple(each.version) == installed), offered[-1])
    repository = repositories.for_driver(release, facts.system, choice.mirror)
    failed = any(each.name == package_names.DKMS and not each.configured for each in facts.packages or [])
    install = [package_names.DKMS] if failed or not driver.dkms_installed else []
    return sdk_plan.transaction(facts, "driver", repository=repository, install=install)


def _check_dkms(facts: Facts) -> None:
    """Each of these would bring the host back from its reboot with no GPU driver."""
    driver = facts.driver
    problems = [
        f"{gpu.pci} is an APU, which needs the kernel's own driver" for gpu in facts.compute_gpus if is_ryzen(gpu)
    ]
    if facts.system.container or driver is None or not driver.kernels:
        problems.append("a container or image has no kernel of its own to build for")
    else:
        problems += [
            f"the headers of kernel {each.release} are not installed" for each in driver.kernels if not each.headers
        ]
        if driver.secure_boot is not False and not driver.dkms_key_enrolled:
            problems.append("Secure Boot is on and no DKMS key is enrolled (mokutil --import, at the console)")
    if problems:
        raise Refused(f"rocm_driver_source: dkms was refused: {'; '.join(problems)}. Nothing was changed.")
