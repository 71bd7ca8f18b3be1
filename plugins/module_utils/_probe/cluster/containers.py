"""Container engines, and the containers that are configured to get a GPU: root's, and those of rootless engines."""

from __future__ import annotations

import re
from typing import Iterable

from ..._model.cluster import Containers, Guest
from ..._model.gpus import KFD
from ..._model.managed import CDI_SPEC
from ..fs import rights
from ..fs.host import Host, Problem
from ..places import accounts
from ..places.accounts import User
from ..places.units import Unit
from . import guests

_MAX_SIZE_OF_A_GUEST = 4096
_MAX_OF_AN_ACCOUNT = 16
_QUADLETS = "/etc/containers/systemd"


def probe(
    host: Host, engines: list[str], users: list[User], units: Iterable[Unit], devices: list[str], search_homes: bool
) -> Containers | None:
    """An account can install a rootless Docker in its home, where the host has no engine."""
    people = accounts.with_homes(host, users) if search_homes else users
    subgids = [line.strip().split(":") for line in (host.read("/etc/subgid") or "").split("\n")]
    rootless = [guest for user in people if user.uid for guest in _of_an_account(host, user, devices, subgids)]
    if not engines and not rootless:
        return None
    with_ids = [row[0] for row in subgids]
    specs = {path: host.read(path, private=True) or "" for path in host.glob("/etc/cdi/*", "/run/cdi/*", private=True)}
    named = (
        (path, device)
        for path, text in specs.items()
        if KFD in text
        for device in re.findall(r"/dev/dri/renderD[0-9]+", text)
    )
    return Containers(
        our_spec_overrides="HSA_OVERRIDE_GFX_VERSION" in specs.get(CDI_SPEC, ""),
        engines=engines,
        guests=[*_of_root(host, units), *rootless],
        kfd_major=(host.line("/sys/class/kfd/kfd/dev") or "").partition(":")[0] or None,
        has_crun=bool(host.first("/usr/bin/crun", "/usr/local/bin/crun", "/usr/sbin/crun")),
        rootless_accounts=[user.name for user in users if user.name in with_ids],
        desktop_accounts=[user.name for user in users if _uses_desktop(host, user)],
        stale_specs={path: device for path, device in named if not host.exists(device)},
    )


def _of_root(host: Host, units: Iterable[Unit]) -> list[Guest]:
    written = [*guests.of_quadlets(host, _QUADLETS), *filter(None, map(guests.run_by, units))]
    found = [
        *guests.of_docker(host, "/etc/docker/daemon.json", "/var/lib/docker"),
        *_with_the_others(written, guests.of_podman(host, "/var/lib/containers/storage", "/run")),
        *guests.of_lxc(host),
    ]
    return _within_limits(host, found)


def _of_an_account(host: Host, user: User, devices: list[str], subgids: list[list[str]]) -> list[Guest]:
    """Those that may be meant for a GPU."""
    settings, data = f"{user.home}/.config", f"{user.home}/.local/share"
    with host.on_the_word_of(rights.account(user.uid)):
        written = list(guests.of_quadlets(host, f"{settings}/containers/systemd", f"{_QUADLETS}/users/{user.uid}"))
        defaults = (host.read(f"{top}/containers/containers.conf", private=True) or "" for top in ("/etc", settings))
        if written and any(map(guests.KEEPS_GROUPS.search, defaults)):
            written = [guest._replace(keeps_groups=True) for guest in written]
        found = [
            *guests.of_docker(host, f"{settings}/docker/daemon.json", f"{data}/docker"),
            *_with_the_others(written, guests.of_podman(host, f"{data}/containers/storage", f"/run/user/{user.uid}")),
        ]
    meant = [guest for guest in found if guest.is_meant_for_a_gpu][:_MAX_OF_AN_ACCOUNT]
    lost = _lost_devices(host, user, devices, subgids) if meant else []
    own = (guest._replace(account=user.name, closed=[] if guest.keeps_groups else lost) for guest in meant)
    return _within_limits(host, own)


def _with_the_others(written: list[Guest], running: Iterable[Guest]) -> list[Guest]:
    """A container that a unit starts is to be fixed there. Podman adds the registry and the tag to its image."""
    images = [guest.image for guest in written if guest.image and guest.engine == "podman"]
    return [*written, *(guest for guest in running if not any(image in guest.image for image in images))]


def _lost_devices(host: Host, user: User, devices: list[str], subgids: list[list[str]]) -> list[str]:
    """A rootless container has the account's own id and group, and can be given those groups that are mapped."""
    own = [row[1:] for row in subgids if len(row) == 3 and row[0] in (user.name, str(user.uid))]
    spans = [
        range(int(first), int(first) + int(count)) for first, count in own if first.isdecimal() and count.isdecimal()
    ]
    kept = [user.gid, *(gid for gid in user.groups if any(gid in span for span in spans))]
    closed_anyway = accounts.denied(host, devices, user)
    return [path for path in accounts.denied(host, devices, user._replace(groups=kept)) if path not in closed_anyway]


def _within_limits(host: Host, found: Iterable[Guest]) -> list[Guest]:
    """Any member of the docker group chooses a container's variables."""
    kept = []
    for guest in found:
        if len(repr(guest)) <= _MAX_SIZE_OF_A_GUEST:
            kept.append(guest)
        else:
            reason = f"the container's GPU settings take more than {_MAX_SIZE_OF_A_GUEST} characters"
            host.problems.setdefault(
                guest.file, Problem(reason, False, "Shorten its variables or its list of devices.")
            )
    return kept


def _uses_desktop(host: Host, user: User) -> bool:
    with host.on_the_word_of(rights.account(user.uid)):
        config = host.read(f"{user.home}/.docker/config.json", private=True) or ""
    return bool(re.search(r'"currentContext"\s*:\s*"desktop-linux"', config))
