"""Questions to the package manager, and its download. None of them installs or removes anything."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from typing import Iterable, Literal, Mapping, Sequence

from ..._formats.errors import Refused
from ..._formats.families import Manager
from ..._formats.versions import release
from ..._probe.fs.host import Host
from ..._probe.sdk.packages import dpkg_status
from .. import scratch
from ..changes import Changes, CommandFailed

APT_KEEPS_NO_CACHE = ("-oDir::Cache::pkgcache=", "-oDir::Cache::srcpkgcache=")

# In the answer to a dry run: the part that lists what is installed and gets another version, and a name in that part.
_REPLACED: dict[Manager, tuple[str, str]] = {
    "apt": (r"(?s).+", r"(?m)^Inst (\S+) \["),
    "dnf": (r"(?m)^(?:Upgrading|Downgrading|Reinstalling)[^:\n]*:\n(?: .*\n)+", r"(?m)^ (\S+)"),
    "zypper": (r"going to be (?:upgraded|downgraded|reinstalled):\n((?: .*\n)+)", r"\S+"),
}
# The same for all that it would install, replace or remove.
_CHANGED: dict[Manager, tuple[str, str]] = {
    "apt": (r"(?s).+", r"(?m)^(?:Inst|Remv) (\S+)"),
    "dnf": (r"(?m)^(?:Install|Upgrad|Downgrad|Reinstall|Remov)ing[^:\n]*:\n(?: .*\n)+", r"(?m)^ (\S+)"),
    "zypper": (r"going to be (?:installed|upgraded|downgraded|reinstalled|REMOVED):\n((?: .*\n)+)", r"\S+"),
}
# Where the other managers keep what they have fetched of their sources.
_LISTS: dict[Manager, tuple[str, ...]] = {
    "dnf": ("/var/cache/dnf/*/repodata/repomd.xml", "/var/cache/libdnf5/*/repodata/repomd.xml"),
    "zypper": ("/var/cache/zypp/raw/*/repodata/repomd.xml",),
    "pacman": ("/var/lib/pacman/sync/*.db",),
}


class Queries:
    """In check mode they go by the package lists that the host has, and fetch none."""

    def __init__(self, changes: Changes, manager: Manager) -> None:
        self._changes, self._manager = changes, manager
        offline: dict[Manager, Sequence[str]] = {
            "apt": APT_KEEPS_NO_CACHE,
            "dnf": ["--cacheonly"],
            "zypper": ["--no-refresh"],
        }
        self._offline = offline.get(manager, ()) if changes.check_mode else ()

    def offered(self) -> set[str]:
        """The name of every package on offer. None are where the lists cannot be read."""
        with suppress(Refused):
            if self._manager == "apt":
                return set(self._run("apt-cache", "pkgnames").split())
            if self._manager == "dnf":
                return set(self._run("dnf", "--quiet", "repoquery", "--queryformat", "%{name}\\n").split())
            if self._manager == "zypper":
                found = self._run("zypper", "--non-interactive", "--xmlout", "search", "--type", "package")
                return set(re.findall(r'<solvable [^>]*\bname="([^"]+)"', found))
            return set(self._run("pacman", "--sync", "--list", "--quiet").split())
        return set()

    def lists_lacking(self, complaint: str) -> Literal["all", "some"] | None:
        """Which of the host's sources have never been fetched, as in a new image. `complaint` is a dry run's."""
        host = Host(self._changes.host.root)  # zypper may have fetched some by now
        if self._manager != "apt":
            if not host.glob(*_LISTS[self._manager]):
                return "all"
            return "some" if re.search(r"no cache for|database file for \S+ does not exist", complaint) else None
        wanted = ("--no-release-info", "--format", "$(REPO_URI)$(RELEASE) $(FILENAME)", "Created-By: Packages")
        try:
            lists = re.findall(r"(?m)^(\S+) (/\S+)$", self._run("apt-get", "indextargets", *wanted))
        except Refused:  # it cannot read its sources, and the complaint says so
            return None
        fetched = {source for source, file in lists if host.glob(f"{file}*")}  # it may be compressed
        if fetched == {source for source, _file in lists}:
            return None
        return "some" if fetched else "all"

    def version(self, name: str) -> str | None:
        """Of the package that an install would take."""
        with suppress(Refused):
            if self._manager == "apt":
                text = self._run("apt-cache", "show", "--no-all-versions", name)
            elif self._manager == "dnf":
                query = ("--latest-limit=1", "--queryformat", "Version: %{version}\\n")
                text = self._run("dnf", "--quiet", "repoquery", *query, name)
            elif self._manager == "zypper":
                text = self._run("zypper", "--non-interactive", "info", name)
            else:
                text = self._run("pacman", "--sync", "--info", name)
            found = re.search(r"^Version *: (\S+)", text, re.MULTILINE)
            return release(found[1]) if found else None
        return None

    def complaint(self, installing: Sequence[str], removing: Sequence[str]) -> str | None:
        """Why the transaction does not resolve."""
        try:
            self._dry_run(installing, removing)
        except CommandFailed as error:
            return _what_is_in_the_way(error.output) or str(error)
        except Refused as error:
            return str(error)
        return None

    def replaced_by(self, installing: Sequence[str]) -> list[str]:
        """The installed packages to which an install would give another version."""
        if self._manager == "pacman":
            coming = self._run("pacman", "--sync", "--print", "--print-format=%n", *installing).split()
            return sorted(set(coming) & set(self._run("pacman", "--query", "--quiet").split()))
        return _names_in(self._dry_run(installing, []), *_REPLACED[self._manager])

    def changed_by(self, installing: Sequence[str], removing: Sequence[str]) -> list[str]:
        """The packages that an install would bring, replace or remove."""
        return _names_in(self._dry_run(installing, removing), *_CHANGED[self._manager])

    def newer(self, names: Sequence[str]) -> dict[str, str]:
        """Of installed packages, the newest version of each that has a newer one. Holds hide none."""
        if self._manager == "apt":
            policies = self._run("apt-cache", "policy", *names)
            found = re.findall(r"(?m)^([^\s:]+):\n +Installed: (\S+)\n +Candidate: ([0-9]\S*)", policies)
            return {name: candidate for name, installed, candidate in found if candidate != installed}
        if self._manager == "dnf":
            query = ("--upgrades", "--latest-limit=1", "--queryformat", "newer %{name} %{evr}\\n")
            return dict(re.findall(r"(?m)^newer (\S+) (\S+)", self._run("dnf", "--quiet", "repoquery", *query, *names)))
        updates = self._run("zypper", "--non-interactive", "--xmlout", "list-updates", "--all")
        rows = (dict(re.findall(r'([\w-]+)="([^"]*)"', tag)) for tag in re.findall(r"<update [^>]*>", updates))
        return {row["name"]: row["edition"] for row in rows if row["name"] in names}

    def added_by_apt(self, installing: Sequence[str]) -> list[str]:
        """The packages that an install would bring."""
        return re.findall(r"(?m)^Inst (\S+) \(", self._dry_run(installing, []))

    def save(self, versions: Mapping[str, str], folder: str) -> None:
        """Download installed packages once more, into a folder or the folders below it."""
        os.makedirs(f"{folder}/partial")
        if self._manager == "apt":
            exactly = [f"{name}={version}" for name, version in versions.items()]
            self._apt_install(["--reinstall", f"-oDir::Cache::archives={folder}", *exactly], [], "--download-only")
        elif self._manager == "dnf":
            self._run("dnf", "reinstall", "--assumeyes", "--downloadonly", f"--destdir={folder}", *versions)
        else:
            exactly = [f"{name}={version}" for name, version in self._with_epochs(versions)]
            self._run("zypper", "--non-interactive", "--pkg-cache-dir", folder, "download", *exactly)
        if len(package_files(folder)) < len(versions):
            raise Refused(f"No repository has {', '.join(map(' '.join, versions.items()))}.")

    def _with_epochs(self, names: Iterable[str]) -> list[list[str]]:
        rows = self._changes.run("rpm", "-q", "--qf", r"%{NAME} %{EVR}\n", *names)
        return [row.split() for row in rows.splitlines()]

    def _dry_run(self, installing: Sequence[str], removing: Sequence[str]) -> str:
        try:
            return self._install(installing, removing, download=False)
        except CommandFailed as error:
            # dnf has no dry run, and fails when its question is answered with no.
            if self._manager == "dnf" and "Operation aborted" in error.output:
                return error.output
            raise

    def download(self, installing: Sequence[str], removing: Sequence[str]) -> None:
        self._install(installing, removing, download=True)

    def _install(self, installing: Sequence[str], removing: Sequence[str], download: bool) -> str:
        if self._manager == "apt":
            return self._apt_install(installing, removing, "--download-only" if download else "--simulate")
        if self._manager == "dnf":
            mode = ["--assumeyes", "--downloadonly"] if download else ["--assumeno"]
            erasing = ["--allowerasing"] if removing else []
            return self._run("dnf", "install", *mode, *erasing, "--setopt=install_weak_deps=False", *installing)
        if self._manager == "zypper":
            going = (f"-{name}" for name in removing if name not in installing)
            options = ("--download-only" if download else "--dry-run", "--no-recommends", "--auto-agree-with-licenses")
            return self._run("zypper", "--non-interactive", "install", *options, "--", *installing, *going)
        return self._run("pacman", "--sync", "--downloadonly" if download else "--print", "--noconfirm", *installing)

    def _apt_install(self, installing: Sequence[str], removing: Sequence[str], mode: str) -> str:
        """apt is shown the host as it will be after the removal, since both sources use names such as hipcc.

        Check mode lifts none of our holds, so it hides them too.
        """
        command = ("install", mode, "--yes", "--no-install-recommends", "--no-remove", "-oDPkg::Lock::Timeout=600")
        held = self._changes.state.sdk_hold if self._changes.check_mode else None
        if not (removing or held):
            return self._run("apt-get", *command, *installing)
        going = {f"Package: {name}" for name in removing}
        status = dpkg_status(self._changes.host)
        for name in held.packages if held else ():
            status = status.replace(f"Package: {name}\nStatus: hold ", f"Package: {name}\nStatus: install ")
        stanzas = status.split("\n\n")
        with scratch.folder(self._changes) as folder:
            with open(f"{folder}/status", "w", encoding="utf-8") as stream:
                stream.write("\n\n".join(each for each in stanzas if each.partition("\n")[0] not in going))
            as_it_will_be = f"-oDir::State::status={folder}/status"
            return self._run("apt-get", *command, *APT_KEEPS_NO_CACHE, as_it_will_be, *installing)

    def _run(self, program: str, *arguments: str) -> str:
        return self._changes.run(program, *self._offline, *arguments)


def _names_in(answer: str, part: str, name: str) -> list[str]:
    return sorted(set(re.findall(name, "".join(re.findall(part, answer)))))


def package_files(folder: str) -> list[str]:
    found = (os.path.join(below, name) for below, _folders, names in os.walk(folder) for name in names)
    return sorted(path for path in found if path.endswith((".deb", ".rpm")))


def _what_is_in_the_way(output: str) -> str | None:
    """From apt's answer, which ends with no more than that removing is disabled."""
    if re.search(r"(?<![\w-])dracut(?![\w-])", output) and "initramfs-tools" in output:
        return (
            "They need initramfs-tools, which would take the place of dracut, and so change how this host's boot "
            "images are built. Install initramfs-tools yourself first, or use the kernel's own driver."
        )
    going = re.search(r"(?m)^The following packages will be REMOVED:\n((?: .*\n)+)", output)
    return f"apt would have to remove {', '.join(going[1].split())}, and nothing is removed unasked." if going else None
