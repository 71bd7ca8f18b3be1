"""What each family of distributions uses. A new family is one row here."""

from __future__ import annotations

from typing import Iterable, Literal, NamedTuple

FamilyName = Literal["debian", "redhat", "suse", "arch"]
Manager = Literal["apt", "dnf", "zypper", "pacman"]


class AmdFolders(NamedTuple):
    """Where AMD's repositories keep a family's packages. `_advice/sdk/repositories.py` fills in the fields."""

    classic: str
    therock: str
    driver: str


class Family(NamedTuple):
    ids: tuple[str, ...] = ()  # in os-release's ID or ID_LIKE
    manager: Manager | None = None
    package_suffix: str | None = None  # None: package files cannot be installed
    development: str = "devel"  # ends the name of a package of headers
    cxx: str = "g++"
    cxx_of_gcc: str | None = None  # where each GCC's C++ headers are a package of their own
    goes_by: str | None = None  # in the table of releases, for every member but those in `apart`
    apart: tuple[str, ...] = ()
    rolling: bool = False
    amd: AmdFolders | None = None
    rocm: tuple[str, ...] = ()  # its own packages: what each profile adds to the one before it
    rocblas: str | None = None  # the one of those that has the release's number
    therock_needs: tuple[str, ...] = ()  # AMD lists them as prerequisites
    ml_since: tuple[int, ...] = ()  # its earlier ROCm releases lack MIOpen and other parts that PyTorch needs
    patched_hip: bool = False  # some of its HIP releases run a sibling's code


FAMILIES: dict[FamilyName, Family] = {
    "debian": Family(
        ids=("debian", "ubuntu"),
        manager="apt",
        package_suffix=".deb",
        development="dev",
        cxx_of_gcc="libstdc++-{gcc}-dev",
        amd=AmdFolders(classic="apt/{release}", therock="{system}", driver="ubuntu"),
        # The runtime packages carry a soname that changes with every release; their -dev packages have fixed names
        # and bring no compiler.
        rocm=(
            "rocminfo libamdhip64-dev librocblas-dev",
            "hipcc",
            "libhipblas-dev",
            "libhipblaslt-dev libhipcub-dev libhipfft-dev libhiprand-dev libhipsolver-dev libhipsparse-dev libmiopen-dev "
            "librccl-dev librocprim-dev librocrand-dev librocsolver-dev librocthrust-dev librocm-smi-dev libroctx-dev",
        ),
        rocblas="librocblas-dev",
        therock_needs=("libatomic1", "libquadmath0"),
        ml_since=(7,),
        patched_hip=True,
    ),
    "redhat": Family(
        ids=("rhel", "fedora", "centos"),
        manager="dnf",
        package_suffix=".rpm",
        cxx="gcc-c++",
        goes_by="rhel",
        apart=("fedora",),
        amd=AmdFolders(
            classic="{el}{major}/{release}/main", therock="{system}/x86_64", driver="{el}/{el_version}/main/x86_64"
        ),
        rocm=(
            "rocminfo rocm-hip rocblas",
            "hipcc rocm-hip-devel rocblas-devel",
            "hipblas-devel",
            "hipblaslt-devel hipcub-devel hipfft-devel hiprand-devel hipsolver-devel hipsparse-devel miopen-devel "
            "rccl-devel rocprim-devel rocrand-devel rocsolver-devel rocthrust-devel rocm-smi-devel roctracer-devel",
        ),
        rocblas="rocblas",
        therock_needs=("libatomic", "libquadmath"),
    ),
    "suse": Family(
        ids=("suse", "sles", "opensuse"),
        manager="zypper",
        package_suffix=".rpm",
        cxx="gcc-c++",
        goes_by="sles",
        amd=AmdFolders(classic="zyp/{release}/main", therock="{system}/x86_64", driver="sle/{version}/main/x86_64"),
        therock_needs=("libatomic1", "libquadmath0"),
    ),
    "arch": Family(
        ids=("arch",),
        manager="pacman",
        cxx="gcc",
        goes_by="arch",
        rolling=True,
        rocm=("rocminfo hip-runtime-amd rocblas", "", "hipblas", "rocm-ml-sdk"),
        rocblas="rocblas",
    ),
}


def identify(ids: Iterable[str]) -> FamilyName | None:
    return next((name for each in ids for name, family in FAMILIES.items() if each in family.ids), None)


def named(name: FamilyName | None) -> Family:
    """A system of no known family has an empty row."""
    return FAMILIES[name] if name else Family()


def cxx_package(name: FamilyName | None, gcc: str | None) -> str:
    """It has the C++ headers of the GCC that clang will pick, which is the newest and not always the default."""
    family = named(name)
    return family.cxx_of_gcc.format(gcc=gcc) if family.cxx_of_gcc and gcc else family.cxx
