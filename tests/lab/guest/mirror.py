"""Builds signed repositories of tiny packages, for a part of what AMD publishes. Usage: mirror.py FOLDER"""

from __future__ import annotations

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import published

CLASSIC = {"7.1.1": "70101", "7.2.4": "70204"}
TARGETS = [each for each in published.THEROCK_TARGETS if each in ("gfx1010", "gfx1030", "gfx1031", "gfx1100")]
KEYS = ("rocm/rocm.gpg.key", "rocm/packages-multi-arch/gpg/rocm.gpg", "rocm/gpg/packages.gpg")


class Package(NamedTuple):
    name: str
    version: str
    files: dict[str, str]
    needs: str = ""
    links: tuple[tuple[str, str, str], ...] = ()  # alternatives: link, group, target


def sh(script: str, cwd: Path | str = "/") -> None:
    subprocess.run(["sh", "-ec", script], cwd=cwd, check=True, stdout=subprocess.DEVNULL)


def classic(release: str, dev: str) -> Iterator[Package]:
    top, version = f"/opt/rocm-{release}", f"{release}.{CLASSIC[release]}-1"
    core, runtime, *others = published.classic_names(release, dev)
    yield Package(core, version, {f"{top}/.info/version": release}, links=(("/opt/rocm", "rocm", top),))
    yield Package(runtime, version, {f"{top}/lib/libamdhip64.so.7": ""}, core)
    for name in others:
        yield Package(name, version, {f"{top}/share/{name.removesuffix(release)}": "stock"}, core)


def therock(series: str, dev: str, targets: list[str]) -> Iterator[Package]:
    """Each target's core package registers the links of the whole release, and takes them away when it goes."""
    top, version, base = f"/opt/rocm/core-{series}", f"{series}.0-1", f"amdrocm-base{series}"
    links = (("/opt/rocm/core", "core", top), ("/opt/rocm/lib", "rocm-lib", f"{top}/lib"))
    yield Package(base, version, {f"{top}/.info/version": f"{series}.0", f"{top}/lib/libamdhip64.so.7": ""})
    for target in targets:
        core, *others = published.therock_names(series, dev, target)
        yield Package(core, version, {f"{top}/share/{core}": ""}, base, links)
        for name in others:
            yield Package(name, version, {f"{top}/share/{name}": ""}, core)


def distribution(version: str) -> Iterator[Package]:
    for name in (*published.DISTRIBUTIONS["debian-13"], "libatomic1"):
        yield Package(name, f"{version}-1", {f"/usr/share/stand-in/{name}": ""})
    headers = {"/usr/lib/gcc/x86_64-linux-gnu/14/crtbegin.o": "", "/usr/include/c++/14/cmath": ""}
    yield Package("libstdc++-14-dev", "14.2-1", headers)
    yield Package("g++", "14.2-1", {}, "libstdc++-14-dev")


def write_tree(top: Path, files: dict[str, str]) -> None:
    for path, text in files.items():
        file = top / path.lstrip("/")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"{text}\n")


def scripts(package: Package) -> tuple[str, str]:
    major, minor = package.version.split(".")[:2]
    add = [
        f"update-alternatives --install {link} {group} {target} {major}{minor:0>2}"
        for link, group, target in package.links
    ]
    remove = [f"update-alternatives --remove {group} {target}" for _link, group, target in package.links]
    return "\n".join(["true", *add]), "\n".join(["true", *remove])


def deb(package: Package, folder: Path) -> None:
    with tempfile.TemporaryDirectory() as top:
        deb_of(package, Path(top), folder)


def deb_of(package: Package, tree: Path, folder: Path) -> None:
    """With the files that the tree has already. They are not compressed, since real ones are large."""
    control = f"Package: {package.name}\nVersion: {package.version}\nArchitecture: amd64\nMaintainer: lab\nDescription: a stand-in"
    add, remove = scripts(package)
    write_tree(tree, {
        **package.files, "DEBIAN/control": control + (f"\nDepends: {package.needs}" if package.needs else ""),
        "DEBIAN/postinst": f"#!/bin/sh\n{add}", "DEBIAN/prerm": f"#!/bin/sh\n{remove}",
    })  # fmt: skip
    sh(f"mkdir -p {folder}; chmod 755 . DEBIAN/p*; dpkg-deb -Znone -b . {folder}", tree)


def rpm(package: Package, folder: Path) -> None:
    version, build = package.version.split("-")
    add, remove = scripts(package)
    owned = {str(parent) for path in package.files for parent in Path(path).parents if str(parent).startswith("/opt/")}
    with tempfile.TemporaryDirectory() as top:
        write_tree(Path(top, "tree"), package.files)
        Path(top, "p.spec").write_text("\n".join([
            f"Name: {package.name}\nVersion: {version}\nRelease: {build}\nSummary: a stand-in\nLicense: none\nAutoReqProv: no",
            f"Requires: {package.needs}" if package.needs else "",
            f"%description\n%install\ncp -a {top}/tree/. %buildroot",
            # No package in this rpm database provides /bin/sh, so the scripts go through rpm's own Lua.
            f"%post -p <lua>\nos.execute([[{add}]])\n%preun -p <lua>\nos.execute([[{remove}]])\n%files",
            *package.files, *(f"%dir {each}" for each in owned), "",
        ]))  # fmt: skip
        sh(
            f"mkdir -p {folder}; rpmbuild --quiet -bb -D '_topdir {top}' -D '__os_install_post %nil' p.spec; mv RPMS/*/*.rpm {folder}",
            top,
        )


def index_apt(folder: Path, suite: str, origin: str) -> None:
    sh(f"""
        mkdir -p dists/{suite}/main/binary-amd64
        apt-ftparchive --no-md5 --no-sha1 --no-sha512 packages pool > dists/{suite}/main/binary-amd64/Packages
        apt-ftparchive -o APT::FTPArchive::Release::Origin={origin} -o APT::FTPArchive::Release::Suite={suite} release dists/{suite} > Release
        gpg --batch --yes --clearsign -o dists/{suite}/InRelease Release
    """, folder)  # fmt: skip


def sign_rpms(folder: Path) -> None:
    sh("rpmsign -D '_gpg_name mirror' -D '__gpg /usr/bin/gpg' --addsign *.rpm", folder)


def index_rpm(folder: Path) -> None:
    sign_rpms(folder)
    sh("createrepo_c --general-compress-type=gz .", folder)  # an older dnf or zypper cannot read zstd
    sh("gpg --batch --yes -ab repodata/repomd.xml; gpg -a --export > repodata/repomd.xml.key", folder)


def arch(folder: Path) -> None:
    """Arch's own packages, in a repository with a hand-made index."""
    contents = {
        "rocm-core": {"/opt/rocm/.info/version": "7.2.0"}, "hip-runtime-amd": {"/opt/rocm/lib/libamdhip64.so.7": "", "/opt/rocm/bin/hipcc": ""},
        **{name: {f"/opt/rocm/share/{name}": ""} for name in ("rocminfo", "rocblas", "hipblas")},
        **{name: {f"/usr/share/{name}": ""} for name in ("base", "filesystem")},
    }  # fmt: skip
    for name, files in contents.items():
        file, needs = (
            f"{name}-7.2.0-1-any.pkg.tar.gz",
            {"rocm-core": "", "filesystem": "", "base": "filesystem"}.get(name, "rocm-core"),
        )
        info = f"pkgname = {name}\npkgver = 7.2.0-1\narch = any\ngroup = rocm" + (
            f"\ndepend = {needs}" if needs else ""
        )
        with tempfile.TemporaryDirectory() as top:
            write_tree(Path(top), {**files, ".PKGINFO": info})
            sh(f"mkdir -p {folder}; tar -czf {folder}/{file} .PKGINFO *", top)
        fields = {
            "FILENAME": file,
            "NAME": name,
            "VERSION": "7.2.0-1",
            "CSIZE": (folder / file).stat().st_size,
            "ARCH": "any",
            "GROUPS": "rocm",
            "DEPENDS": needs,
        }
        write_tree(
            folder,
            {f"db/{name}-7.2.0-1/desc": "".join(f"%{key}%\n{value}\n\n" for key, value in fields.items() if value)},
        )
    sh("tar -czf ../extra.db *", folder / "db")


def make_key(top: Path) -> None:
    sh("gpg --batch --quiet --passphrase '' --quick-generate-key mirror rsa3072 sign never")
    for key in KEYS:
        sh(f"mkdir -p $(dirname {top / key}); gpg -a --export > {top / key}")


def main(top: Path) -> None:
    make_key(top)
    for release in CLASSIC:
        for package in classic(release, "dev"):
            deb(package, top / f"rocm/apt/{release}/pool")
        deb(Package("hipcc", f"1.1.1.{CLASSIC[release]}-1", {}), top / f"rocm/apt/{release}/pool")  # Debian has one too
        index_apt(top / f"rocm/apt/{release}", "noble", "repo.radeon.com")
        for package in classic(release, "devel"):
            rpm(package, top / f"rocm/el9/{release}/main")
        index_rpm(top / f"rocm/el9/{release}/main")
    sh("cp -r el9 zyp", top / "rocm")
    for path, releases in published.THEROCK_SERIES.items():
        for package in (each for series in releases for each in therock(series, "dev", TARGETS)):
            deb(package, top / path / "debian13/pool")
        index_apt(top / path / "debian13", "stable", "AMD")
    for package in therock("10.1", "devel", ["gfx1100"]):
        rpm(package, top / "rocm/core/packages/rhel9/x86_64")
    index_rpm(top / "rocm/core/packages/rhel9/x86_64")
    sh("cp -r rhel9 sles15", top / "rocm/core/packages")
    deb(Package("amdgpu-dkms", "6.19.0-1", {"/usr/src/amdgpu-6.19.0/dkms.conf": ""}), top / "amdgpu/31.60/ubuntu/pool")
    index_apt(top / "amdgpu/31.60/ubuntu", "noble", "repo.radeon.com")
    for version in ("5.5.1", "10.0.0"):
        for package in distribution(version):
            deb(package, top / f"distribution/{version}/pool")
        index_apt(top / f"distribution/{version}", "main", "distribution")
    patched = Package("rocblas7.2.4", "7.2.3.70204-9", {"/opt/rocm-7.2.4/share/rocblas": "patched"}, "rocm-core7.2.4")
    deb(patched, top / "local")
    rpm(patched, top / "local")
    rpm(
        Package("base", "1.0-1", {"/usr/share/base": ""}), top / "local"
    )  # zypper and pacman cannot work on an empty database
    rpm(Package("pack", "1.0-1", {"/opt/pack/TensileLibrary_lazy_gfx906.dat": "a master"}), top / "local")
    sign_rpms(top / "local")
    deb(Package("their-tool", "1.0", {}, "rocm-core7.2.4"), top / "local")
    arch(top / "arch")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
