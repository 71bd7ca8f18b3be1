"""The releases of AMD's that rocm_sdk_extra_versions keeps beside the main one."""

from __future__ import annotations

from dataclasses import replace
from typing import Iterable, Sequence

from ..._formats import gfx
from ..._formats.errors import Refused
from ..._formats.text.lists import some
from ..._formats.versions import version_tuple
from ..._model.facts import Facts
from ..._model.installs import Install
from . import releases, sdk_choice, sdk_conflicts, sdk_link
from .releases import Release
from .sdk_choice import EXTRAS, Choice


def parse(typed: object) -> list[str]:
    """Each release once, the oldest first. A number is read as it is for rocm_sdk_version."""
    by_path: dict[str | None, str] = {}
    for entry in typed if isinstance(typed, (list, tuple)) else [typed]:
        for word in gfx.words(entry) if entry is None or isinstance(entry, str) else [entry]:
            version = sdk_choice.parse_version(word, EXTRAS)
            if version is None:
                raise Refused(f'{EXTRAS}: {word!r} is not a version such as "6.4.1".')
            by_path.setdefault(path_of(version), version)
    return sorted(by_path.values(), key=version_tuple)


def path_of(version: str) -> str:
    return sdk_link.path_of(releases.like(version)) or ""


def install_of(facts: Facts, version: str) -> Install | None:
    path = path_of(version)
    return next((each for each in facts.installs if each.usable and path in (each.path, *each.aliases)), None)


def installs(facts: Facts, listed: Iterable[str] = ()) -> list[Install]:
    """Those of the recorded versions and of these that are installed, without the active one."""
    found = filter(None, (install_of(facts, version) for version in (*facts.record.extra_versions, *listed)))
    return list({install.path: install for install in found if not install.active}.values())


def require_source(source: str, versions: Sequence[str]) -> None:
    """Refuses what the variables alone rule out."""
    if versions and source in ("distro", "none"):
        why = "a distribution has one release at a time" if source == "distro" else "it installs nothing"
        raise Refused(
            f"{EXTRAS} needs AMD's packages, and rocm_sdk_source is {source}: {why}. "
            "Set rocm_sdk_source: amd, or empty the list for this host. Nothing was changed."
        )


def require_amds(facts: Facts, main: Release | None, choice: Choice) -> None:
    """Refuses a main release that is installed already, and beside which none can stand."""
    if not choice.extra_versions:
        return
    if main is None:
        where = facts.active.path if facts.active else "this host"
        raise Refused(
            f"{EXTRAS}: no package can be added to the ROCm in {where}, so no release is installed beside it. "
            "Name one of AMD's in rocm_sdk_version, or empty the list for this host. Nothing was changed."
        )
    if main.scheme is None:
        raise Refused(
            f"{EXTRAS}: this host has the distribution's ROCm, and AMD's packages cannot stand beside that. Set "
            "rocm_sdk_source: amd and rocm_sdk_migrate: true, or empty the list for this host. Nothing was changed."
        )
    sdk_choice.able_to_stand_beside_the_extras([main], choice)


def beside(facts: Facts, main: Release, choice: Choice) -> list[Release]:
    """Those that come from packages. `facts` are as they will be once the main release has displaced its rivals."""
    found = []
    for version in choice.extra_versions:
        install = install_of(facts, version)
        if path_of(version) == sdk_link.path_of(main) or (install and not install.package):
            continue
        release = releases.like(version) if install else _offered(facts, choice, version)
        _require_room(facts, release)
        found.append(release)
    return found


def without_packages(facts: Facts, names: Sequence[str]) -> Facts:
    return replace(facts, packages=[each for each in facts.packages or [] if each.name not in names])


def _offered(facts: Facts, choice: Choice, version: str) -> Release:
    try:
        return sdk_choice.candidates(facts, choice._replace(source="amd", version=version, extra_versions=()))[0]
    except Refused as error:
        raise Refused(f"{EXTRAS}: {str(error).replace(sdk_choice.NO_SDK, '').strip()} Nothing was changed.") from None


def _require_room(facts: Facts, release: Release) -> None:
    """Nothing is ever removed for an extra release, since that would be the main one."""
    rivals, why = sdk_conflicts.rivals(facts, release)
    if rivals:
        raise Refused(
            f"{EXTRAS}: {release.title} would lay {why} ({some(rivals, 6)}). Remove those packages, and `site` installs "
            "the releases side by side. Nothing was changed."
        )
