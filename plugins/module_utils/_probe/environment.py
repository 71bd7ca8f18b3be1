"""GPU variables, in the order in which logins and services come to have them."""

from __future__ import annotations

import posixpath
import re
from typing import Iterable, Iterator

from .._formats import environment as formats
from .._formats.environment import Assignment
from .._formats.shell import Shell
from .accounts import User
from .host import Host
from .managed import MARK, split_block
from .model import Setting

# A closed list: these files also hold tokens and passwords.
GPU_VARIABLE = re.compile(
    r"HSA_OVERRIDE_GFX_VERSION(_[0-9]{1,4})?|(ROCR|HIP|CUDA)_VISIBLE_DEVICES|GPU_DEVICE_ORDINAL|"
    r"HSA_(XNACK|ENABLE_SDMA|FORCE_FINE_GRAIN_PCIE)|ROC_ENABLE_PRE_VEGA|ROCM_(PATH|HOME)|"
    r"HIP_(PATH|PLATFORM|CLANG_PATH|DEVICE_LIB_PATH)|(ROCBLAS|HIPBLASLT)_TENSILE_LIBPATH|ROCBLAS_USE_HIPBLASLT|"
    r"TORCH_BLAS_PREFER_HIPBLASLT|(AMD)?GPU_TARGETS|HCC_AMDGPU_TARGET|PYTORCH_ROCM_ARCH"
)
_UNIT_FOLDERS = ("/etc/systemd/system", "/run/systemd/system", "/usr/lib/systemd/system")
_MAX_SOURCED = 64


def probe(
    host: Host, users: list[User], container: bool, scripts: Iterable[str] = (), units: Iterable[str] = ()
) -> list[Setting]:
    """The GPU variables and LD_LIBRARY_PATH, which serves the probes and is left out of the facts."""
    settings = list(_system(host, container))
    for user in users:
        start = {**effective(settings, "system"), "HOME": user.home}
        settings += _user(host, user, Shell(start))
    for path in scripts:
        settings += _shell_files(
            host, [path], Shell(effective(settings, "system"), export_all=True, launcher=True), f"script:{path}"
        )
    return settings + list(_services(host, units))


def unit_exists(host: Host, unit: str) -> bool:
    places = (
        f"{top}/systemd/{kind}/{name}"
        for top in ("/etc", "/usr/lib", "/lib", "/usr/local/lib", "/run")
        for kind in ("system", "generator")
        for name in (unit, re.sub(r"@.*\.", "@.", unit))
    )
    return bool(re.fullmatch(r"[\w@:.\\-]+", unit, re.ASCII) and host.first(*places))


def effective(settings: Iterable[Setting], scope: str) -> dict[str, str]:
    return {name: setting.value or "" for name, setting in in_force(settings, scope).items()}


def in_force(settings: Iterable[Setting], scope: str) -> dict[str, Setting]:
    """The last word on each variable. Services do not pass through a login, so the system's files miss them."""
    scopes = (scope,) if scope.startswith("service:") else ("system", scope)
    last = {setting.name: setting for setting in settings if setting.scope in scopes}
    return {name: setting for name, setting in last.items() if setting.value is not None}


def _keep(assignments: Iterable[Assignment], path: str, scope: str, managed: bool = False) -> Iterator[Setting]:
    for name, value in assignments:
        if GPU_VARIABLE.fullmatch(name) or name == "LD_LIBRARY_PATH":
            yield Setting(name, value, path, managed or MARK in posixpath.basename(path), scope)


def _system(host: Host, container: bool) -> Iterator[Setting]:
    if container:  # what the image and `run --env` set
        pairs = (entry.partition("=") for entry in (host.read("/proc/1/environ", private=True) or "").split("\0"))
        yield from _keep(((name, value) for name, _sign, value in pairs), "/proc/1/environ", "system")
    path = "/etc/security/pam_env.conf"
    yield from _keep(formats.pam_env_conf(host.read(path) or ""), path, "system")
    path = "/etc/environment"
    with host.guard(path):
        for index, part in enumerate(split_block(host.read(path) or "")):
            yield from _keep(formats.pam_environment(part), path, "system", managed=index == 1)
    for path in host.glob("/etc/environment.d/*.conf"):
        yield from _keep(formats.systemd_environment_file(host.read(path) or ""), path, "system")
    paths = host.glob("/etc/profile", "/etc/bash.bashrc", "/etc/profile.d/*.sh", "/etc/bashrc")
    yield from _shell_files(host, paths, Shell(), "system")


def _user(host: Host, user: User, shell: Shell) -> Iterator[Setting]:
    scope = f"user:{user.name}"
    for path in host.glob(f"{user.home}/.config/environment.d/*.conf", private=True):
        yield from _keep(formats.systemd_environment_file(host.read(path, private=True) or ""), path, scope)
    if user.shell.endswith("fish"):
        from .._formats import fish

        own = f"{user.home}/.config/fish"
        patterns = (f"{own}/fish_variables", f"{own}/conf.d/*.fish", "/etc/fish/conf.d/*.fish", "/etc/fish/config.fish")
        for path in host.glob(*patterns, f"{own}/config.fish", private=True):
            yield from _keep(fish.read(host.read(path, private=True) or ""), path, scope)
        return
    if user.shell.endswith("zsh"):
        folders = ("/etc/", "/etc/zsh/", f"{user.home}/.")
        paths = [f"{folder}{name}" for name in ("zshenv", "zprofile", "zshrc") for folder in folders]
    else:
        profile = host.first(*(f"{user.home}/{name}" for name in (".bash_profile", ".bash_login", ".profile")))
        paths = [*filter(None, [profile]), f"{user.home}/.bashrc"]
    # Only what lies in the home folder is followed from here, so that root reads nothing else on a user's word.
    yield from _shell_files(host, paths, shell, scope, within=f"{host.real(user.home)}/")


def _shell_files(host: Host, paths: list[str], shell: Shell, scope: str, within: str = "/") -> Iterator[Setting]:
    seen: set[str] = set()

    def read(path: str, depth: int) -> Iterator[Setting]:
        real = host.real(path)
        if real is None or real in seen or len(seen) > len(paths) + _MAX_SOURCED:
            return
        if depth and not real.startswith((within, "/opt/", "/etc/profile.d/")):
            return
        seen.add(real)
        for name, value in shell.read(host.read(path, private=scope != "system") or ""):
            if name != ".":
                yield from _keep([(name, value)], path, scope)
            elif value and value.startswith("/"):
                yield from read(value, depth + 1)

    for path in paths:
        yield from read(path, 0)


def _services(host: Host, named: Iterable[str]) -> Iterator[Setting]:
    """The named units, and those that an administrator wrote or changed."""
    names = host.names(_UNIT_FOLDERS[0])
    own = [name for name in names if name.endswith(".service") and not host.link_target(f"{_UNIT_FOLDERS[0]}/{name}")]
    for unit in sorted({*named, *own, *(name[:-2] for name in names if name.endswith(".service.d"))}):
        scope = f"service:{unit}"
        settings: list[Setting] = []
        files: list[str] = []
        main = host.first(*(f"{folder}/{unit}" for folder in _UNIT_FOLDERS))
        for path in [*filter(None, [main]), *host.drop_ins(_UNIT_FOLDERS, f"{unit}.d/*.conf")]:
            for key, value in formats.unit_directives(host.read(path, private=True) or ""):
                if key == "Environment":
                    settings = [*settings, *_keep(formats.unit_environment(value), path, scope)] if value else []
                elif key == "EnvironmentFile":
                    files = [*files, value.lstrip("-")] if value else []
        yield from settings
        for path in files:
            yield from _keep(formats.systemd_environment_file(host.read(path, private=True) or ""), path, scope)
