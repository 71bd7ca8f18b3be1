"""Which source and release a host should get."""

from __future__ import annotations

import re
from typing import Literal, NamedTuple, Sequence

from .._formats import families, gfx
from .._formats.errors import Refused
from .._formats.versions import version_tuple
from .._probe.model import Facts, Install, Vendor
from . import isa, releases, repositories
from .package_names import Profile
from .releases import Release

Source = Literal["auto", Vendor]


class Choice(NamedTuple):
    source: Source = "auto"
    version: str | None = None
    profile: Profile = "blas"
    targets: Sequence[str] = ()
    mirror: repositories.Mirror = repositories.Mirror()
    local_packages: Sequence[str] = ()
    migrate: bool = False
    remove_others: bool = False
    allow_unsupported: bool = False


def parse_version(typed: object) -> str | None:
    """`6.2` and `"6.2.0"` are one version."""
    if typed is None or str(typed).strip().lower() in ("", "auto"):
        return None
    if isinstance(typed, float) and str(typed).endswith(".1"):
        raise Refused(
            f'rocm_sdk_version: {typed} was read as a number, and could have been {typed}0. Write "{typed}.0" if you mean {typed}.'
        )
    match = re.fullmatch(
        r"(?:v|rocm-?)?([0-9]{1,3})\.([0-9]{1,3})(?:\.([0-9]{1,3}))?", str(typed).strip().strip("'\"").lower()
    )
    if not match:
        raise Refused(f'rocm_sdk_version: {typed!r} is not a version such as "6.4.1".')
    return ".".join(str(int(part or 0)) for part in match.groups())


def existing(facts: Facts) -> Install | None:
    """A HIP library alone does not count: Open MPI and others bring it along."""
    install = facts.active
    return install if install and (install.rocblas or install.compiler or install.layout != "distro") else None


def choose(facts: Facts, choice: Choice) -> tuple[Release | None, str]:
    """The release, or None to leave the host as it is, and why."""
    install = existing(facts)
    if install and _satisfies(install, choice):
        if install.package is None:
            return None, f"ROCm {install.version} in {install.path} belongs to no package, and is kept as it is."
        if install.layout == "distro":
            known = any(repositories.supports(each, facts.system) for each in releases.DISTRIBUTIONS)
            kept = Release(install.version or "", None, "", "") if known or install.rocblas else None
        else:
            kept = _amd_release(install.version or "")
        return kept, f"ROCm {install.version} is installed, and is kept at its source and version."

    name, targets = repositories.system_name(facts.system), wanted_targets(facts, choice)
    offered = [each for each in (*releases.DISTRIBUTIONS, *releases.AMD) if choice.source in ("auto", source_of(each))]
    supported = [each for each in offered if repositories.supports(each, facts.system)]
    if choice.source != "amd" and _is_newer_distribution(facts):
        supported.append(Release(choice.version or "0", None, name, ""))
    candidates = [each for each in supported if _has_version(each, choice.version)]
    if (
        not candidates
        and choice.allow_unsupported
        and choice.version
        and choice.source != "distro"
        and families.named(facts.system.family).amd
    ):
        candidates = [_amd_release(choice.version)]
    if not candidates:
        listed = ", ".join(dict.fromkeys(f"{each.version} ({source_of(each)})" for each in supported)) or "none"
        wanted = f"ROCm {choice.version}" if choice.version else "ROCm"
        raise Refused(f"{wanted} is not offered for {name} from source {choice.source}. Offered there: {listed}.")

    legacy = [gpu for gpu in facts.gpus if gpu.gfx and gpu.driver in (None, "amdgpu") and gfx.numbers(gpu.gfx)[0] < 9]
    if legacy and not choice.allow_unsupported:
        candidates = [each for each in candidates if version_tuple(each.version) < (7,)]
        if not candidates:
            raise Refused(
                f"{legacy[0].pci} is a {legacy[0].gfx}. ROCm 7 and later refuse it, and 7.x then finds no other GPU either. "
                "Choose an earlier rocm_sdk_version, or set rocm_sdk_allow_unsupported: true."
            )
    best = max(candidates, key=lambda each: _merit(each, targets, facts, choice))
    covered = [target for target in targets if best.covers(target)]
    rest = [target for target in targets if target not in covered]
    reason = f"ROCm {best.version} from {'AMD' if best.scheme else 'the distribution'}"
    reason += f" covers {', '.join(covered)}." if covered else " is the best on offer."
    reason += f" Nothing on offer covers {', '.join(rest)} as well." if rest and len(candidates) > 1 else ""
    reason += (
        f" ROCm 7 and later were left out because of the {legacy[0].gfx}."
        if legacy and not choice.allow_unsupported
        else ""
    )
    return best, reason


def source_of(release: Release) -> Vendor:
    return "amd" if release.scheme else "distro"


def has_profile(release: Release, facts: Facts, choice: Choice) -> bool:
    lacks_ml = (
        not release.scheme and (0,) < version_tuple(release.version) < families.named(facts.system.family).ml_since
    )
    return choice.profile != "ml" or not lacks_ml


def wanted_targets(facts: Facts, choice: Choice) -> list[str]:
    return sorted({*(gpu.gfx for gpu in facts.compute_gpus if gpu.gfx), *choice.targets}, key=gfx.sort_key)


def _satisfies(install: Install, choice: Choice) -> bool:
    source = "distro" if install.layout == "distro" else "amd"
    return choice.source in ("auto", source) and _same_version(
        install.version or "", choice.version, install.layout == "classic"
    )


def _has_version(release: Release, version: str | None) -> bool:
    return _same_version(release.version, version, release.scheme == releases.CLASSIC)


def _same_version(have: str, wanted: str | None, exact: bool) -> bool:
    """Only classic releases can be chosen down to the patch level."""
    parts = 3 if exact else 2
    return wanted is None or version_tuple(have)[:parts] == version_tuple(wanted)[:parts]


def _amd_release(version: str) -> Release:
    """A release that the table lacks is taken to be like the one before it."""
    earlier = [each for each in releases.AMD if version_tuple(each.version) <= version_tuple(version)]
    return (earlier[-1] if earlier else releases.AMD[0])._replace(version=version)


def _is_newer_distribution(facts: Facts) -> bool:
    """Releases after the last one in the table go on shipping ROCm."""
    name, version = facts.system.distribution, version_tuple(facts.system.version)
    return bool(version) and version > releases.NEWEST_LISTED.get(name or "", version)


def _merit(
    release: Release, targets: list[str], facts: Facts, choice: Choice
) -> tuple[bool, int, int, bool, tuple[int, ...]]:
    served = [target for target in targets if any(map(release.covers, (target, *isa.donors(target))))]
    enough = has_profile(release, facts, choice)
    unmixed = choice.migrate or not release.scheme or not clashing(facts, "distro")
    return enough, len(served), sum(map(release.covers, targets)), unmixed, version_tuple(release.version)


def clashing(facts: Facts, vendor: Vendor) -> list[str]:
    """A vendor's ROCm packages, but for the runtime libraries that unrelated programs depend on."""
    harmless = r"libhsa-runtime64-1|libhsakmt1|libamd-comgr[0-9]+|libamdhip64-[0-9]+"
    return [
        each.name for each in facts.packages or [] if each.vendor == vendor and not re.fullmatch(harmless, each.name)
    ]
