"""What the rocm_sdk role makes of a request. The plan goes by it, and so does any fix that names the role's variables."""

from __future__ import annotations

import re

from ..._formats import families
from ..._formats.errors import Refused
from ..._formats.versions import version_tuple
from ..._model.facts import Facts
from . import available_releases, releases, repositories, sdk_choice, sdk_packages
from .releases import Release
from .sdk_choice import Choice

_MAY_HOLD_ROCM = re.compile(r"/opt(/rocm[^/]*)?")


def releases_for(facts: Facts, choice: Choice) -> list[Release]:
    """Best first. With none, the packages are left as they are."""
    family, distribution = families.named(facts.system.family), facts.system.distribution or "This system"
    if facts.packages is None or family.manager is None:
        if facts.active:
            return []
        raise Refused(
            f"{distribution} has no package database that can be used (apt, dnf, zypper or pacman). "
            "Install ROCm yourself, or set rocm_sdk_source: none."
        )
    if choice.local_packages and facts.system.read_only:
        raise Refused(f"rocm_sdk_local_packages: {available_releases.READ_ONLY}")
    for path in choice.local_packages:
        if not (family.package_suffix and path.endswith(family.package_suffix)):
            kind = family.package_suffix or "none are supported"
            raise Refused(f"rocm_sdk_local_packages: {path} is not a package for {distribution} ({kind}).")
    unread = [each for each in facts.findings if each.id == "probe_failed" and _MAY_HOLD_ROCM.fullmatch(each.subject)]
    if unread and not facts.active:
        raise Refused(f"{unread[0].message} ROCm may be installed there, so none is added. {unread[0].fix}")
    kept = sdk_choice.kept(facts, choice)
    found = list(filter(None, [sdk_choice.release_of(facts, kept)])) if kept else sdk_choice.candidates(facts, choice)
    if found and not sdk_choice.has_profile(found[0], facts, choice) and not choice.allow_unsupported:
        raise Refused(
            f"rocm_sdk_profile: the distribution's ROCm {found[0].version} lacks MIOpen and other parts of ml. Take the "
            "blas profile or AMD's packages (rocm_sdk_source: amd); rocm_sdk_allow_unsupported: true tries regardless."
        )
    return found


def refusal(facts: Facts, choice: Choice) -> str | None:
    """Why the role would stop the host, if it had something to install."""
    choice = choice._replace(best_effort=facts.best_effort)
    try:
        for release in releases_for(facts, choice)[:1]:
            sdk_packages.candidate(facts, release, choice)
            if release.scheme:
                repositories.for_sdk(release, facts.system, choice.mirror)
    except Refused as error:
        return str(error)
    return None


def adds_packages(facts: Facts, choice: Choice) -> bool:
    """Whether the role would take the request, and has a source of packages for it."""
    return not refusal(facts, choice) and bool(releases_for(facts, choice._replace(best_effort=facts.best_effort)))


def notes(facts: Facts, release: Release, choice: Choice) -> list[str]:
    """What to tell about the release that was chosen."""
    served = sdk_choice.served_as(release, facts, choice)
    covered = [target if code == target else f"{target} as {code}" for target, code in served.items() if code]
    if not release.version:
        return ["The version of the distribution's ROCm is not known until its index is read."]
    if not releases.is_listed(release):
        return []  # its warning says all that is known
    said = [f"{release.title} covers {', '.join(covered)}." if covered else f"{release.title} is the best on offer."]
    version, legacy = version_tuple(release.version), available_releases.legacy_gpu(facts)
    if legacy and not choice.allow_unsupported:
        said.append(f"ROCm 7 and later were left out because of the {legacy.gfx}.")
    if available_releases.has_rdna1_at_risk(facts) and version < (10,) and release.scheme and not choice.version:
        said.append("ROCm 10 was passed over: 10.0 is reported to fail on RDNA1 cards from kernel 6.12.")
    if version < sdk_choice.LLAMA_CPP_NEEDS and choice.profile != "runtime":
        said.append("Today's llama.cpp does not build with it: that needs HIP 6.1.")
    return [" ".join(said)]


def warnings(facts: Facts, release: Release, choice: Choice, variable: str = "rocm_sdk_version") -> list[str]:
    if not releases.is_listed(release):
        return [f"{variable}: {_not_listed(facts, release)}"]
    unserved = [target for target, code in sdk_choice.served_as(release, facts, choice).items() if not code]
    found = [
        f"{release.title} is not known to support {target}. Name a pack in rocm_tensile_packs, or install "
        f"{available_releases.suggestion(facts, target)}."
        for target in unserved
    ]
    if release.series == "10.0" and available_releases.has_rdna1_at_risk(facts):
        found.append("ROCm 10.0 is reported to fail every launch on gfx1010 to gfx1012, with kernel 6.12 or later.")
    return found


def _not_listed(facts: Facts, release: Release) -> str:
    """It may be a slip of the hand, or have come out after the table was written."""
    import difflib  # hosts never need it

    known = [each.version for each in available_releases.for_system(facts.system)]
    nearest = difflib.get_close_matches(release.version, known, 1)
    hint = f" The nearest that it knows is {nearest[0]}." if nearest else ""
    return (
        f"gpulab.rocm knows no ROCm {release.version}, nor which GPUs that covers. "
        f"It is installed only if the repository has it.{hint}"
    )
