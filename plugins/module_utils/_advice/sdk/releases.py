"""ROCm releases: where each comes from, what it runs on, and which GPUs its rocBLAS covers.

The tables are only for choosing and advising. The repository is asked before an install, and a release that is
installed is judged by its own files.
"""

from __future__ import annotations

from typing import NamedTuple

from ..._formats.versions import version_tuple


class Scheme(NamedTuple):
    """One of AMD's three repository layouts."""

    name: str
    origin: str
    path: str
    key: str
    fingerprint: str


class Release(NamedTuple):
    version: str  # empty where only the distribution's index can tell
    scheme: Scheme | None  # None: the distribution's own packages
    systems: str  # `name-version`; for RHEL and SLES, the later point releases of that major version too
    targets: str
    driver: str | None = None

    def covers(self, target: str) -> bool:
        return target[len("gfx") :] in self.targets.split()

    @property
    def series(self) -> str:
        return ".".join(self.version.split(".")[:2])

    @property
    def is_therock(self) -> bool:
        return self.scheme not in (None, CLASSIC)

    @property
    def title(self) -> str:
        if not self.version:
            return "The distribution's ROCm"
        return f"ROCm {self.version} from {'AMD' if self.scheme else 'the distribution'}"


_RADEON_KEY, _THEROCK_KEY = "CA8BB4727A47B4D09B4EE8969386B48A1A693C5C", "D0F004A0025A1145C7807FCD0701EAC4D5E02107"
CLASSIC = Scheme("classic", "https://repo.radeon.com", "rocm", "rocm/rocm.gpg.key", _RADEON_KEY)
MULTI_ARCH = Scheme(
    "therock", "https://repo.amd.com", "rocm/packages-multi-arch", "rocm/packages-multi-arch/gpg/rocm.gpg", _THEROCK_KEY
)
STABLE = Scheme("therock", "https://stable.repo.amd.com", "rocm/core/packages", "rocm/gpg/packages.gpg", _THEROCK_KEY)

_OS_5_7 = "ubuntu-20.04 ubuntu-22.04 rhel-8.7 rhel-8.8 rhel-9.1 rhel-9.2 sles-15.4 sles-15.5"
_OS_6_0 = "ubuntu-20.04 ubuntu-22.04 rhel-8.8 rhel-8.9 rhel-9.2 rhel-9.3 sles-15.4 sles-15.5"
_OS_6_2 = "ubuntu-22.04 ubuntu-24.04 rhel-8.9 rhel-8.10 rhel-9.3 rhel-9.4 sles-15.5 sles-15.6"
_OS_6_3 = "ubuntu-22.04 ubuntu-24.04 rhel-8.10 rhel-9.4 rhel-9.5 sles-15.5 sles-15.6"
_OS_6_4 = "ubuntu-22.04 ubuntu-24.04 debian-12 rhel-8.10 rhel-9.4 rhel-9.5 sles-15.6"
_OS_7_0 = "ubuntu-22.04 ubuntu-24.04 debian-12 rhel-8.10 rhel-9.4 rhel-9.6 sles-15.7"
_OS_7_1 = f"{_OS_7_0} debian-13 rhel-10.0"
_OS_7_2 = f"{_OS_7_1} rhel-9.7 rhel-10.1"
_OS_THEROCK = "ubuntu-22.04 ubuntu-24.04 ubuntu-26.04 debian-12 debian-13 rhel-8 rhel-9 rhel-10 sles-15 sles-16"

_GFX_6_0 = "900 906 908 90a 942 1030 1100 1101 1102"
_GFX_6_4 = "908 90a 942 1030 1100 1101 1102 1200 1201"
_GFX_7 = f"{_GFX_6_4} 950 1150 1151"
# TheRock also builds gfx900, gfx906 and gfx90c, and AMD does not publish them.
_GFX_THEROCK = f"{_GFX_7} 1010 1011 1012 1031 1032 1033 1034 1035 1036 1103 1152 1153 1250"
_GFX_DEBIAN = "803 900 906 908 90a 1010 1030 1100 1101 1102"
_GFX_DEBIAN_PATCHED = f"{_GFX_DEBIAN} 902 909 90c 1011 1012 1013 1031 1032 1033 1034 1035 1036"
_GFX_UBUNTU = "908 90a 942 1030 1100 1101 1151 1200 1201"  # from the release notes of 26.04
_GFX_FEDORA_41 = f"{_GFX_6_0} 1010 1012 1103"
_GFX_FEDORA_42 = f"{_GFX_FEDORA_41} 1031 1035 1150 1151 1152 1200 1201"
_GFX_FEDORA_43 = f"{_GFX_FEDORA_42} 950 1153"
_FIRST_PREVIEW, _FIRST_THEROCK = (7, 9), (7, 14, 0)


def _classic(versions: str, systems: str, targets: str) -> list[Release]:
    """Up to 6.4 the driver's repository has the release's own number; later ones are `release=driver`."""
    pairs = (word.partition("=") for word in versions.split())
    return [Release(version, CLASSIC, systems, targets, driver or short(version)) for version, _sign, driver in pairs]


def short(version: str) -> str:
    """AMD's repository folders drop the zero of a .0 release."""
    return version[:-2] if version.endswith(".0") and version.count(".") == 2 else version


AMD = (
    *_classic("5.7.0 5.7.1", _OS_5_7, f"803 {_GFX_6_0}"),
    *_classic("6.0.0 6.0.2", _OS_6_0, _GFX_6_0),
    *_classic("6.1.0 6.1.1 6.1.2", f"{_OS_6_0} rhel-9.4", _GFX_6_0),
    *_classic("6.2.0 6.2.1 6.2.2 6.2.4", _OS_6_2, f"{_GFX_6_0} 1010 1012"),
    *_classic("6.3.0", _OS_6_3, f"{_GFX_6_0} 1200 1201"),
    *_classic("6.3.1 6.3.2 6.3.3", f"{_OS_6_3} debian-12", f"{_GFX_6_0} 1200 1201"),
    *_classic("6.4.0", _OS_6_4, _GFX_6_4),
    *_classic("6.4.1 6.4.2 6.4.3 6.4.4", f"{_OS_6_4} rhel-9.6", _GFX_6_4),
    *_classic("7.0.0=30.10 7.0.1=30.10.1", _OS_7_0, f"{_GFX_6_4} 950"),
    *_classic("7.0.2=30.10.2 7.1.0=30.20 7.1.1=30.20.1", _OS_7_1, f"{_GFX_6_4} 950"),
    *_classic("7.2.0=30.30 7.2.1=30.30.1 7.2.2=30.30.2 7.2.3=30.30.3 7.2.4=30.30.4", _OS_7_2, _GFX_7),
    Release("7.14.0", MULTI_ARCH, _OS_THEROCK, _GFX_THEROCK, "31.40"),
    Release("10.0.0", STABLE, _OS_THEROCK, _GFX_THEROCK, "31.50"),
    Release("10.1.0", STABLE, _OS_THEROCK, _GFX_THEROCK, "31.60"),
    Release("10.2.0", STABLE, _OS_THEROCK, _GFX_THEROCK, "31.70"),
)

# Coverage is that of rocBLAS's default build, but for Debian's, Ubuntu's and Fedora's, which have lists of their own.
DISTRIBUTIONS = (
    Release("5.5.1", None, "debian-13 ubuntu-24.04 ubuntu-25.10", _GFX_DEBIAN_PATCHED),
    Release("6.4.4", None, "debian-14 debian-forky debian-sid", _GFX_DEBIAN),
    Release("7.1.0", None, "ubuntu-26.04", _GFX_UBUNTU),
    Release("7.2.4", None, "ubuntu-26.10", _GFX_UBUNTU),
    Release("6.2.1", None, "fedora-41", _GFX_FEDORA_41),
    Release("6.3.0", None, "fedora-42", _GFX_FEDORA_42),
    Release("6.4.4", None, "fedora-43", _GFX_FEDORA_43),
    Release("7.1.1", None, "fedora-44", f"{_GFX_FEDORA_43} 1036"),
    Release("", None, "tumbleweed", _GFX_7),
    Release("", None, "arch", f"{_GFX_7} 900 906 1010 1012 1103"),
)
# A later release of one of these is taken to ship a ROCm like this one's, of a version that is not known.
NEWEST_LISTED = {"debian": "14", "ubuntu": "26.10", "fedora": "44"}

# AMD has no Debian suites in the classic scheme.
APT_SUITES = {"ubuntu-20.04": "focal", "ubuntu-22.04": "jammy", "ubuntu-24.04": "noble", "ubuntu-26.04": "resolute",
              "debian-12": "jammy", "debian-13": "noble"}  # fmt: skip


def is_listed(release: Release) -> bool:
    """Only the classic releases are told apart by their patch level."""
    listed = (*AMD, *DISTRIBUTIONS)
    if release.scheme == CLASSIC:
        return any(each.version == release.version for each in listed)
    return any(each.series == release.series for each in listed)


def like(version: str) -> Release:
    """AMD's release of a version. One that the table lacks is taken to be like the one before it."""
    numbers = version_tuple(version)
    model = max(numbers, _FIRST_THEROCK) if numbers >= _FIRST_PREVIEW else numbers
    earlier = [each for each in AMD if version_tuple(each.version) <= model]
    return (earlier[-1] if earlier else AMD[0])._replace(version=version)
