"""Container engines, and the containers that are configured to get a GPU. Only root's are read."""

from __future__ import annotations

import json
import posixpath
import re
from typing import Iterable, Iterator

from ..._formats.text.environment import unit_environment, unit_lines, unquoted
from ..._model.cluster import Containers, Engine, Guest
from ..._model.managed import CDI_KIND, CDI_PLAIN, CDI_SPEC
from ..fs import rights
from ..fs.host import Host, Problem
from ..places.accounts import KFD, User
from ..places.environment import GPU_VARIABLE
from ..places.units import Unit

_MAX_GUESTS = 128
_MAX_SIZE_OF_A_GUEST = 4096
_GPU_DEVICE = re.compile(r"/dev/(?:kfd|dri)[\w/]*|(?:amd\.com|gpulab\.rocm)/gpu")
_WITH_OUR_VARIABLES = re.compile(rf"{re.escape(CDI_KIND)}=\w+\b(?!{CDI_PLAIN})")
_EVERYTHING = [KFD, "/dev/dri"]
_NO_VALUE = re.compile(r"-[ditP]+|--(rm|detach|privileged|replace|interactive|tty|init|read-only)|--?[\w-]+=.*")


def probe(host: Host, engines: list[str], users: list[User], units: Iterable[Unit]) -> Containers:
    guests = [*_docker(host), *_quadlets(host), *filter(None, map(_run_by, units)), *_lxc(host)]
    with_ids = [line.partition(":")[0] for line in (host.read("/etc/subgid") or "").split("\n")]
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
        guests=_within_limits(host, guests),
        kfd_major=(host.line("/sys/class/kfd/kfd/dev") or "").partition(":")[0] or None,
        has_crun=bool(host.first("/usr/bin/crun", "/usr/local/bin/crun", "/usr/sbin/crun")),
        rootless_accounts=[user.name for user in users if user.name in with_ids],
        desktop_accounts=[user.name for user in users if _uses_desktop(host, user)],
        stale_specs={path: device for path, device in named if not host.exists(device)},
    )


def _within_limits(host: Host, guests: list[Guest]) -> list[Guest]:
    """Any member of the docker group chooses a container's variables."""
    kept = []
    for guest in guests:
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


def _guest(
    engine: Engine, name: str, file: str, image: str, passed: str, privileged: bool, assignments: Iterable[str] = ()
) -> Guest:
    """`passed` is the text that names its devices. A CDI device brings all that a GPU needs."""
    named = _GPU_DEVICE.findall(passed)
    devices = _EVERYTHING if privileged or any(each.endswith("/gpu") for each in named) else sorted(set(named))
    pairs = (each.partition("=") for each in assignments)
    variables = {key: value for key, sign, value in pairs if sign and GPU_VARIABLE.fullmatch(key)}
    has_ours = bool(_WITH_OUR_VARIABLES.search(passed))
    return Guest(engine, name, file, image, devices, variables, has_our_variables=has_ours)


def _docker(host: Host) -> Iterator[Guest]:
    """Those that are running. A stopped one may be a trial that is long forgotten."""
    for name in host.names("/var/lib/docker/containers", private=True)[:_MAX_GUESTS]:
        folder = f"/var/lib/docker/containers/{name}"
        try:
            config, given = (
                json.loads(host.read(f"{folder}/{each}", private=True) or "")
                for each in ("config.v2.json", "hostconfig.json")
            )
            if not config["State"]["Running"]:
                continue
            image, variables = str(config["Config"]["Image"]), config["Config"].get("Env") or []
            requests = json.dumps(given.get("DeviceRequests"))
            everything = (
                given.get("Privileged") or given.get("Runtime") == "amd" or "/dev:/dev" in (given.get("Binds") or [])
            )
            passed = json.dumps(given.get("Devices")) + requests
            guest = _guest("docker", config["Name"].lstrip("/"), folder, image, passed, bool(everything), variables)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            continue  # Docker is writing it, or it is of a version with other keys
        yield guest._replace(asks_for_nvidia='"nvidia"' in requests)


def _quadlets(host: Host) -> Iterator[Guest]:
    for path in host.glob("/etc/containers/systemd/*.container")[:_MAX_GUESTS]:
        lines = [
            (key, value)
            for section, key, value in unit_lines(host.read(path, private=True) or "")
            if section == "[Container]"
        ]
        passed = " ".join(value for key, value in lines if key in ("AddDevice", "PodmanArgs"))
        variables = (
            f"{name}={text}" for key, value in lines if key == "Environment" for name, text in unit_environment(value)
        )
        name = posixpath.basename(path)[: -len(".container")]
        yield _guest("podman", name, path, dict(lines).get("Image", ""), passed, "--privileged" in passed, variables)


def _run_by(unit: Unit) -> Guest | None:
    """The image is the first word after `run` that is neither an option nor an option's value."""
    found, line = re.match(r"\S*/(docker|podman) +run +(.*)", unit.command), unit.last("ExecStart")
    if not found or not line or "$" in found[2] or "--env-file" in found[2]:
        return None
    words = [unquoted(word) for word in found[2].split()]
    plain = (
        word
        for before, word in zip(["-d", *words], words)
        if word[:1] != "-" and (before[:1] != "-" or _NO_VALUE.fullmatch(before))
    )
    variables = (word.replace("--env=", "", 1) for word in words)
    engine: Engine = "docker" if found[1] == "docker" else "podman"
    return _guest(engine, unit.name, line.file, next(plain, ""), found[2], "--privileged" in words, variables)


def _lxc(host: Host) -> Iterator[Guest]:
    """Proxmox keeps a container's snapshots below its settings, each under a heading. Its `dev0:` needs no rule."""
    for path in host.glob("/etc/pve/lxc/*.conf", "/var/lib/lxc/*/config", private=True)[:_MAX_GUESTS]:
        text = (host.read(path, private=True) or "").partition("\n[")[0]
        mounted, given = (
            " ".join(re.findall(rf"^{key} *[:=](.*)", text, re.MULTILINE))
            for key in (r"lxc\.mount\.entry", "dev[0-9]+")
        )
        rules = re.findall(r"^lxc\.cgroup2?\.devices\.allow *[:=] *(?:c +([0-9]+|\*)|(a))", text, re.MULTILINE)
        majors = [major or "*" for major, _all in rules] if KFD in mounted and KFD not in given else None
        name = posixpath.basename(path.replace("/config", "").replace(".conf", ""))
        yield _guest("lxc", name, path, "", f"{mounted} {given}", privileged=False)._replace(allowed_majors=majors)
