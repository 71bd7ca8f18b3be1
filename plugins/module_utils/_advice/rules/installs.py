"""Findings about the installs themselves."""

from __future__ import annotations

import posixpath
from typing import Iterator

from ..._formats import families
from ..._formats.text import commands
from ..._formats.text.lists import some
from ..._model import known_programs
from ..._model.facts import Facts
from ..._model.findings import Fix, Severity, Subject, by_inventory, by_site
from ..._model.installs import Install, Reference
from ..._model.managed import MARK, RUN_SITE
from ..._model.places import effective
from ..._model.policy import WantedSdk
from ..._model.scope import SYSTEM
from ..._probe.places import path_variables
from ..gpus import other_installs, runtime
from ..sdk import holds, in_use, sdk_request, strays
from ..sdk.installing import by_installing, site_installs
from ..sdk.sdk_choice import Choice
from .environment import to_change_ours
from .rule import SITE, Raised, rule, rule_on

_NOT_IN_HOMES = (
    " Homes were not searched for programs that bring their own: rocm_search_homes: true does that, "
    f"as `{MARK} doctor` with no path does for the caller's."
)


def _shared(facts: Facts) -> list[Install]:
    return [install for install in facts.installs if not install.workload]


def _gets_by_without_an_sdk(facts: Facts) -> bool:
    """A program that needs one has a finding of its own."""
    has_own_rocm = any(install.workload for install in facts.installs)
    known = [program for program in facts.programs if not known_programs.why_not_known(program)]
    loads = any(program.platform not in ("cpu", "cuda") and all(program.libraries.values()) for program in known)
    return has_own_rocm or loads or bool(facts.containers) or any(each.vendor_file for each in facts.opencl)


def _to_get_rocm(facts: Facts) -> Fix | str:
    """A refusal names the ways around it."""
    refusal = sdk_request.refusal(facts, Choice())
    return refusal or by_site(f"Run {RUN_SITE}. If the programs bring their own ROCm, set rocm_sdk_source: none.")


@rule("installs", needs=["compute_gpus", "sdk_wanted"])
def rocm_not_installed(facts: Facts) -> Raised:
    """There is a compute GPU and no ROCm, or one without rocBLAS. A note where programs or containers need none; a warning if homes were not searched."""
    if facts.active is None:
        severity: Severity = "warning" if facts.homes_unsearched else "error"
        husks = "".join(
            f" {each.path} {'is a leftover with' if in_use.is_leftover(facts, each) else 'has'} no HIP or rocBLAS."
            for each in _shared(facts)
        )
        yield (
            "info" if _gets_by_without_an_sdk(facts) else severity,
            Subject("software", "rocm"),
            f"No system-wide ROCm was found.{husks}{_NOT_IN_HOMES if facts.homes_unsearched else ''}",
            _to_get_rocm(facts),
        )
    elif facts.active.rocblas is None:
        yield (
            "info" if _gets_by_without_an_sdk(facts) and not facts.active.compiler else "warning",
            Subject("path", facts.active.path),
            f"The ROCm in {facts.active.path} has no rocBLAS.",
            by_installing(facts, SITE.words, "Install the rocBLAS of that release."),
        )


@rule_on("named_sdk", "installs", needs=["compute_gpus"])
def rocm_version_differs(facts: Facts, wanted: WantedSdk) -> Raised:
    """The active ROCm is not the inventory's `rocm_sdk_version`. Only the playbooks know that, and the command does not."""
    from ..sdk import version_drift  # a module is compiled anew on every call, so only when needed

    active, subject = facts.active, Subject("software", "rocm")
    if wanted.version is None:
        message = f"Whether this host has the inventory's ROCm is not known. {wanted.error}"
        yield "warning", subject, message, by_inventory("Correct rocm_sdk_version.")
    elif active and active.version is None:
        message = f"The version of {active.path} is not known, and so neither is whether it is {wanted.version}."
        yield "info", subject, message, by_site(f"Run {RUN_SITE} to install {wanted.version}.")
    elif active and active not in (there := version_drift.installs_of(facts, wanted.version)):
        beside = "".join(f" It is installed in {each.path}, which is not the active one." for each in there[:1])
        message = f"The active ROCm is {active.version}, and rocm_sdk_version asks for {wanted.version}.{beside}"
        yield "warning", subject, message, version_drift.fix(facts, active, wanted)


@rule("installs", needs=["locks"])
def hold_released(facts: Facts) -> Raised:
    """A package that the collection held is no longer held, so the next update can replace it."""
    lapsed = holds.of(facts).lapsed()
    if lapsed:
        message = f"The hold on {some(lapsed, holds.MOST_NAMED)} is not in force, so an update can replace that."
        yield "warning", Subject("software", "packages"), message, SITE


@rule_on("active", "installs")
def install_alterable(facts: Facts, install: Install) -> Raised:
    """An ordinary account can change the active install, so it is put on nobody's paths and root does not run it."""
    if install.alterable:
        yield (
            "warning",
            Subject("path", install.path),
            f"An account besides root can alter {install.alterable}, or the way to it, and so could run its own "
            f"code as whoever uses {install.path}.",
            by_site(
                "Make the install, what it links to and the folders above it root's, with no write access for others "
                f"(chown -R root: and chmod -R go-w), then run {RUN_SITE}."
            ),
        )


@rule("installs")
def link_dangling(facts: Facts) -> Raised:
    """A link in /opt leads to an install that is gone."""
    for link in facts.references:
        if link.kind == "link" and link.resolved is None:
            yield (
                "warning",
                Subject("path", link.source),
                f"{link.source} points to {link.target}, which does not exist.",
                by_site(
                    f"Run {RUN_SITE}, which points /opt/rocm at an install if there is one in /opt; else remove the link."
                ),
            )


@rule_on("active", "installs")
def link_missing(facts: Facts, install: Install) -> Raised:
    """The active install is in /opt, but /opt/rocm or /opt/rocm/lib does not lead to it."""
    links = {each.source for each in facts.references if each.kind == "link"}
    is_in_opt_rocm = any(f"{each.path}/".startswith("/opt/rocm/") for each in facts.installs)
    path, subject = install.path, Subject("path", install.path)
    if path.startswith("/opt/rocm/core-") and "/opt/rocm/lib" not in links:
        message = f"{path} is installed, but /opt/rocm/lib is missing, so programs do not find its libraries."
        why = "Only an amdrocm-core package registers the links, and removing any can take them away."
        yield "warning", subject, message, by_site(f"Run {RUN_SITE}. {why}")
    elif path.startswith("/opt/rocm-") and "/opt/rocm" not in links and not is_in_opt_rocm:
        yield "warning", subject, f"{path} is installed, but /opt/rocm does not exist.", SITE


@rule_on("active", "installs")
def install_link_broken(_facts: Facts, install: Install) -> Raised:
    """A link inside the active install leads to a part of another release that is gone."""
    for link in install.links:
        if not link.works:
            yield (
                "warning",
                Subject("path", link.path),
                f"{link.path} points to {link.target}, which does not exist, so {install.path} lacks that part.",
                f"Delete each such link into {link.into}, and install that part of the active release again.",
            )


@rule("installs")
def installs_multiple(facts: Facts) -> Raised:
    """A note that there is more than one install, which is active, and which another one links into."""
    installs = _shared(facts)
    if len(installs) > 1:
        listed = ", ".join(_described(facts, each) for each in installs)
        yield "info", Subject("software", "rocm"), f"There are {len(installs)} installs: {listed}.", _to_keep_one(facts)


def _to_keep_one(facts: Facts) -> Fix:
    """Nobody is led to remove a release that is wanted."""
    from ..sdk import extra_releases  # a module is compiled anew on every call, so only when needed

    extras, others = extra_releases.installs(facts), [each for each in _shared(facts) if not each.active]
    chosen = [each for each in other_installs.chosen_anywhere(facts) if each not in extras]
    if other_installs.chosen_in(facts, SYSTEM) or all(each in extras for each in others):
        return Fix("user", "Nothing needs doing. ROCM_PATH, or a module rocm/VERSION, chooses one for a login.")
    if chosen:
        return by_inventory(
            f"Someone's ROCM_PATH chooses {chosen[0].path}. rocm_sdk_extra_versions keeps a release for that."
        )
    obstacles = (in_use.why_it_has_to_stay(facts, each) for each in others if each not in extras)
    removal = "rocm_sdk_remove_others: true removes the other packaged ones, except rocm_sdk_extra_versions."
    return by_inventory(f"Choose with rocm_sdk_version. {next(filter(None, obstacles), removal)}")


def _described(facts: Facts, install: Install) -> str:
    words = [install.version or "version not known"]
    if install.active:
        words.append("active")
    elif in_use.links_into(facts, install):
        words.append("in use")
    elif in_use.is_leftover(facts, install):
        words.append("a leftover")
    return f"{install.path} ({', '.join(words)})"


@rule("installs")
def install_copied(facts: Facts) -> Raised:
    """A second real tree of one version: updates and added files reach only one of them."""
    first: dict[tuple[str, str], Install] = {}
    for install in sorted(_shared(facts), key=lambda each: (not each.package, each.path == "/opt/rocm")):
        original = first.setdefault((install.version or install.path, install.layout), install)
        if original is not install:
            link = commands.line("ln", "-s", original.path, install.path)
            words, needed = f"Move {install.path} away, and link it: {link}", in_use.links_into(facts, install)
            first_step = "".join(
                f"Put files in the place of links into it, such as {each.path}. " for each in needed[:1]
            )
            yield (
                "warning",
                Subject("path", install.path),
                f"{install.path} is a copy of {original.path} ({install.version}), not a link to it.",
                Fix("hand", f"{first_step}{words}", None if needed else link),
            )


@rule("installs")
def loader_path_stale(facts: Facts) -> Raised:
    """ld.so.conf, a variable of ROCm or a compiler, an OpenCL vendor file or a Python module leads to a gone or inactive ROCm."""
    loaded = [each for each in facts.references if each.kind == "loader" and each.resolved]
    for reference in facts.references:
        for message, fix in _faults_of(facts, reference, loaded):
            severity: Severity = "info" if _is_spare(facts, reference) else "warning"
            yield severity, Subject("path", reference.source), message, fix
    first = posixpath.dirname(loaded[0].resolved or "") if loaded else None
    is_another = any(each.path == first and each.usable and not each.active for each in facts.installs)
    if facts.active and is_another and not other_installs.chosen_in(facts, SYSTEM):
        yield (
            "warning",
            Subject("path", loaded[0].source),
            f"{loaded[0].source} puts {first} first for the loader, but {facts.active.path} is the active install.",
            _to_correct(facts, loaded[0]),
        )


def _is_spare(facts: Facts, reference: Reference) -> bool:
    """An entry of a search list in an install that is there. Older guides list folders that releases have dropped."""
    row = path_variables.row_of(reference.kind)
    tops = [top for each in facts.installs if each.usable and each.path != "/usr" for top in (each.path, *each.aliases)]
    is_searched = row is not None and row.is_shared and row.shape == "list"
    return is_searched and reference.target.startswith(tuple(f"{top}/" for top in tops))


def _to_correct(facts: Facts, reference: Reference) -> Fix | str:
    source, ours = reference.source, [*facts.record.runtime.variables, *facts.record.choices.extra_variables]
    is_in_our_block = source == "/etc/environment" and reference.variable in ours
    if is_in_our_block or (source.startswith("/etc/") and MARK in posixpath.basename(source)):
        return to_change_ours(facts, reference.variable)
    return f"Correct or remove the entry in {source}{', then run ldconfig' if 'ld.so.conf' in source else ''}."


def _faults_of(facts: Facts, reference: Reference, loaded: list[Reference]) -> Iterator[tuple[str, Fix | str]]:
    kind, source, target = reference.kind, reference.source, reference.target
    fix = _to_correct(facts, reference)
    named_by = f"{reference.variable} in {source}" if reference.variable else source
    # AMD's own instructions list lib64, which recent releases do not have.
    is_harmless = target.endswith("/lib64") and any(other.target == target[:-2] for other in loaded)
    holds_rocm = any(each.path == reference.resolved or each.path.startswith("/opt/rocm/") for each in facts.installs)
    if kind != "link" and reference.resolved is None and not is_harmless:
        yield f"{named_by} names {target}, which does not exist.", fix
    elif kind == "ROCM_PATH" and not holds_rocm:
        yield f"ROCM_PATH in {source} is {target}, which holds no ROCm.", fix
    elif kind == "python" and sum(install.usable for install in _shared(facts)) > 1:
        message = f"{source} is one Python module for several ROCm versions, and suits only one."
        yield message, "Remove it, and put each version's share/amd_smi on PYTHONPATH."


@rule("installs")
def packages_mixed(facts: Facts) -> Raised:
    """AMD's and the distribution's ROCm packages are both installed, or AMD's apt repository has no pin."""
    amd, distro = strays.sdk_packages(facts, "amd"), strays.sdk_packages(facts, "distro")
    headers = [install.path for install in _shared(facts) if {"hsa", "hip"} & set(install.headers)]
    fix = by_inventory(
        "Keep one source: set rocm_sdk_source, and rocm_sdk_migrate: true to remove the other's packages."
    )
    subject = Subject("software", "packages")
    if amd and distro:
        message = f"AMD's packages ({', '.join(amd[:4])}) stand beside the distribution's ({', '.join(distro[:4])})."
        yield "warning", subject, message, fix
    elif "/usr" in headers and len(headers) > 1:
        yield "warning", subject, f"ROCm headers are under both {' and '.join(headers)}, so builds can mix them.", fix
    for path in [] if facts.system.amd_apt_pinned else facts.system.amd_apt_sources:
        yield (
            "warning",
            Subject("path", path),
            f"{path} adds AMD's repository with no pin, so apt can prefer the distribution's packages.",
            "In /etc/apt/preferences.d, give 'release o=repo.radeon.com' Pin-Priority 600.",
        )


def _to_install(facts: Facts, package: str) -> Fix | str:
    return by_installing(facts, f"Run {RUN_SITE}, or install {package}.", f"Install {package}.")


@rule_on("active", "installs")
def cxx_headers_missing(facts: Facts, install: Install) -> Raised:
    """hipcc is installed, but not the C++ headers of the GCC that clang picks."""
    if install.compiler and facts.system.cxx_headers is False:
        gcc = facts.system.gcc
        seen = (
            f"clang takes the headers of GCC {gcc}, and /usr/include/c++/{gcc} lacks them"
            if gcc
            else "no GCC is installed"
        )
        yield (
            "warning",
            Subject("path", install.path),
            f"hipcc will stop on \"'cmath' file not found\": {seen}.",
            _to_install(facts, families.cxx_package(facts.system.family, gcc)),
        )


@rule_on("active", "installs")
def device_libs_missing(facts: Facts, install: Install) -> Raised:
    """hipcc is installed, but will not find ROCm's device libraries."""
    variables = effective(facts.environment, runtime.login_scopes(facts)[0])
    if not install.compiler or "HIP_DEVICE_LIB_PATH" in variables:
        return
    if not install.device_libs:
        yield (
            "warning",
            Subject("path", install.path),
            f"{install.path} has hipcc but no device libraries (ocml.bc).",
            _to_install(facts, "rocm-device-libs"),
        )
    elif (
        "ROCM_PATH" in variables
        and install.device_libs != f"{install.path}/amdgcn/bitcode"
        and install.layout != "classic"
    ):
        yield (
            "warning",
            Subject("path", install.path),
            f"With ROCM_PATH set, clang looks in {install.path}/amdgcn/bitcode, but the files are in {install.device_libs}.",
            f"Unset ROCM_PATH, or set {commands.assignment('HIP_DEVICE_LIB_PATH', install.device_libs)}",
        )


@rule("installs")
def dev_files_missing(facts: Facts) -> Raised:
    """A build will stop on a missing CMake file, such as rocblas-config.cmake."""
    install = facts.active
    have = install.cmake if install else {}
    if install and install.compiler and install.rocblas and "rocblas" not in have:
        yield (
            "warning",
            Subject("path", install.path),
            f"{install.path} has hipcc and rocBLAS, but no rocblas-config.cmake.",
            _to_get_dev_files(facts),
        )
    for workload in facts.workloads:
        absent = [f"{name}-config.cmake" for name in workload.cmake_packages if name not in have]
        if absent:
            severity: Severity = "warning" if workload.platform == "rocm" else "error"
            yield (
                severity,
                Subject("workload", workload.path),
                f"Building {workload.path} for HIP needs {', '.join(absent)}, which no active install has.",
                _to_get_dev_files(facts),
            )


def _to_get_dev_files(facts: Facts) -> Fix | str:
    if site_installs(facts):
        return by_inventory(f"Run {RUN_SITE} with rocm_sdk_profile: blas, which installs the development packages.")
    return "Install the development packages of HIP, rocBLAS and hipBLAS."
