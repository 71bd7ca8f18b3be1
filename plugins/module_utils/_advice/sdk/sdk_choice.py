"""Which releases a host should get, best first."""

from __future__ import annotations

import re
from typing import Literal, NamedTuple, Sequence

from ..._formats import families, gfx
from ..._formats.errors import Refused
from ..._formats.families import Vendor
from ..._formats.versions import version_tuple
from ..._model.facts import Facts
from ..._model.installs import Install
from ..gpus import isa, runtime
from . import available_releases, releases, repositories, strays
from .package_names import Profile
from .releases import Release

Source = Literal["auto", Vendor]
LLAMA_CPP_NEEDS = (6, 1)
EXTRAS = "rocm_sdk_extra_versions"
NO_SDK = "rocm_sdk_source: none is for containers, and programs that bring their own ROCm."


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
    best_effort: bool = False
    override: str | None = None  # the target that rocm_runtime_override names
    extra_versions: Sequence[str] = ()  # of AMD's releases that stand beside the chosen one


class _Merit(NamedTuple):
    """Larger is better, and the earlier fields weigh more."""

    has_profile: bool
    served: int
    spares_rdna1: bool
    builds_llama_cpp: bool
    covered: int
    is_unmixed: bool
    version: tuple[int, ...]


def parse_version(typed: object, variable: str = "rocm_sdk_version") -> str | None:
    """`6.2` and `"6.2.0"` are one version."""
    if typed is None or str(typed).strip().lower() in ("", "auto"):
        return None
    if isinstance(typed, float) and str(typed).endswith(".1"):
        raise Refused(
            f'{variable}: {typed} was read as a number, and could have been {typed}0. Write "{typed}.0" if you mean {typed}.'
        )
    match = re.fullmatch(
        r"(?:v|rocm-?)?([0-9]{1,3})\.([0-9]{1,3})(?:\.([0-9]{1,3}))?", str(typed).strip().strip("'\"").lower()
    )
    if not match:
        raise Refused(f'{variable}: {typed!r} is not a version such as "6.4.1".')
    return ".".join(str(int(part or 0)) for part in match.groups())


def kept(facts: Facts, choice: Choice) -> Install | None:
    """The install that is there, if it is what was asked for."""
    install = facts.active
    if install is None or choice.source not in ("auto", "distro" if install.layout == "distro" else "amd"):
        return None
    return install if same_version(install.version or "", choice.version, install.layout == "classic") else None


def release_of(facts: Facts, install: Install) -> Release | None:
    """None for an install that no package can be added to."""
    if install.package is None or facts.system.read_only:
        return None
    if install.layout != "distro":
        return releases.like(install.version or "")
    is_known = any(each.scheme is None for each in available_releases.for_system(facts.system))
    return Release(install.version or "", None, "", "") if is_known or install.rocblas else None


def candidates(facts: Facts, choice: Choice) -> list[Release]:
    """Those after the first are for when the repository lacks it. None of them supports fewer GPUs."""
    found = able_to_stand_beside_the_extras(_offered(facts, choice), choice)
    found = _with_a_package(facts, choice, _fit_for_every_card(facts, choice, found))
    merits = {each: _merit(each, facts, choice) for each in found}
    best, *rest = sorted(found, key=merits.__getitem__, reverse=True)
    fails_at_launch = [each for each in rest if each.series == "10.0" and available_releases.has_rdna1_at_risk(facts)]
    return [best, *(each for each in rest if merits[each][:2] == merits[best][:2] and each not in fails_at_launch)]


def able_to_stand_beside_the_extras(found: list[Release], choice: Choice) -> list[Release]:
    """/opt/rocm is a link to a classic release, and a folder that holds TheRock's, so a host has one kind."""
    for version in choice.extra_versions:
        is_therock = releases.like(version).is_therock
        able = [each for each in found if each.scheme and each.is_therock == is_therock]
        if not able:
            raise Refused(
                f"{EXTRAS}: ROCm {version} cannot stand beside {found[-1].title}. Only AMD's releases of one layout "
                "can: the classic ones, up to 7.2, or TheRock's, from 7.14. Nothing was changed."
            )
        found = able
    return found


def source_of(release: Release) -> Vendor:
    return "amd" if release.scheme else "distro"


def has_profile(release: Release, facts: Facts, choice: Choice) -> bool:
    lacks_ml = (
        not release.scheme and (0,) < version_tuple(release.version) < families.named(facts.system.family).ml_since
    )
    return choice.profile != "ml" or not lacks_ml


def wanted_targets(facts: Facts, choice: Choice) -> list[str]:
    return sorted({*(gpu.gfx for gpu in facts.compute_gpus if gpu.gfx), *choice.targets}, key=gfx.sort_key)


def served_as(release: Release, facts: Facts, choice: Choice) -> dict[str, str | None]:
    """By wanted target, whose code of a release it would run: its own, or a sibling's under an override."""
    served = {}
    for target in wanted_targets(facts, choice):
        named = [choice.override] if choice.override and isa.is_safe(target, choice.override, True) else []
        served[target] = next(filter(release.covers, (target, *named, *isa.donors(target, choice.best_effort))), None)
    return served


def code_needed(release: Release, facts: Facts, choice: Choice) -> list[str]:
    """The targets whose code the GPUs will ask for, under the overrides that are set or named too."""
    served = served_as(release, facts, choice)
    theirs = [each.value or "" for each in facts.environment if runtime.is_override(each.name) and not each.managed]
    siblings = [
        sibling
        for sibling in filter(None, map(runtime.parse_override, theirs))
        if any(isa.is_safe(target, sibling, True) for target in served)
    ]
    needed = {*served.values(), *siblings, choice.override}
    return sorted(filter(release.covers, filter(None, needed)), key=gfx.sort_key)


def _offered(facts: Facts, choice: Choice) -> list[Release]:
    if facts.system.read_only:
        raise Refused(available_releases.READ_ONLY)
    on_system = available_releases.for_system(facts.system)
    supported = [each for each in on_system if choice.source in ("auto", source_of(each))]
    found = [each for each in supported if same_version(each.version, choice.version, each.scheme == releases.CLASSIC)]
    if choice.version and not found:
        found = _beyond_the_table(facts, choice, choice.version, supported)
    if found:
        return found
    listed = (f"{each.version or 'its own'} ({source_of(each)})" for each in on_system)
    raise Refused(
        f"{f'ROCm {choice.version}' if choice.version else 'ROCm'} is not offered for "
        f"{facts.system.base} from source {choice.source}. "
        f"Offered there: {', '.join(dict.fromkeys(listed)) or 'none'}. {NO_SDK}"
    )


def _beyond_the_table(facts: Facts, choice: Choice, version: str, supported: list[Release]) -> list[Release]:
    """A version that came out after the table was written. Whether it exists is for the repository to say."""
    found, release = [], releases.like(version)
    is_new = version_tuple(version) > version_tuple(releases.AMD[0].version) and available_releases.supports(
        release, facts.system
    )
    if choice.source != "distro" and families.named(facts.system.family).amd and (is_new or choice.allow_unsupported):
        found.append(release)
    has_its_own = facts.active is not None and facts.active.layout == "distro"  # upgrading it is not ours to do
    if not has_its_own and not any(each.scheme for each in supported):
        found += [each._replace(version=version) for each in supported]
    return found


def _fit_for_every_card(facts: Facts, choice: Choice, found: list[Release]) -> list[Release]:
    gpu = available_releases.legacy_gpu(facts)
    if gpu is None or choice.allow_unsupported:
        return found
    fit = [each for each in found if not runtime.rejects(gpu, each.version)]
    if not fit:
        raise Refused(
            f"{why_not_7(facts)} rocm_sdk_allow_unsupported: true installs ROCm {found[-1].version} regardless."
        )
    return fit


def why_not_7(facts: Facts) -> str | None:
    gpu = available_releases.legacy_gpu(facts)
    if gpu is None:
        return None
    return (
        f"{gpu.pci} is a {gpu.gfx}. ROCm 7 and later refuse it, and 7.x then finds no other GPU either. "
        f"Install {available_releases.suggestion(facts, 'gfx803')}."
    )


def _with_a_package(facts: Facts, choice: Choice, found: list[Release]) -> list[Release]:
    """TheRock is packaged by target, so a release that lacks all of this host's has nothing to install."""
    targets = wanted_targets(facts, choice)
    is_unlisted = bool(choice.version) and all(each.series != found[0].series for each in releases.AMD)
    if not targets or is_unlisted or choice.allow_unsupported:
        return found
    usable = [each for each in found if not each.is_therock or code_needed(each, facts, choice)]
    if not usable:
        release = found[-1]
        raise Refused(
            f"{release.title} has no package for {' or '.join(targets)}; it offers gfx{', gfx'.join(release.targets.split())}. "
            f"Install {available_releases.suggestion(facts, targets[0])}. rocm_sdk_allow_unsupported: true asks the repository regardless."
        )
    return usable


def same_version(have: str, wanted: str | None, exact: bool) -> bool:
    """Only classic releases can be chosen down to the patch level."""
    parts = 3 if exact else 2
    return wanted is None or version_tuple(have)[:parts] == version_tuple(wanted)[:parts]


def _merit(release: Release, facts: Facts, choice: Choice) -> _Merit:
    served, version = served_as(release, facts, choice), version_tuple(release.version)
    return _Merit(
        has_profile=has_profile(release, facts, choice),
        served=sum(code is not None for code in served.values()),
        spares_rdna1=version < (10,) or not available_releases.has_rdna1_at_risk(facts),
        builds_llama_cpp=not () < version < LLAMA_CPP_NEEDS,
        covered=sum(map(release.covers, served)),
        is_unmixed=choice.migrate or not release.scheme or not strays.sdk_packages(facts, "distro"),
        version=version,
    )
