"""Unmodified rocBLAS, with no override, is the judge of the added files."""

import hashlib
import subprocess

import pytest

from lab.control import facts, finding_ids, module, play, role, tensile_path
from lab.dispatch import blas
from lab.hardware import Card
from lab.images import ADD_EXPERIMENTAL, APT, SDK

GEMMS = "sgemm dgemm hgemm"
FAMILIES = {
    "gfx1030": ["gfx1031", "gfx1032", "gfx1033", "gfx1034", "gfx1035", "gfx1036"],
    "gfx1010": ["gfx1011", "gfx1012", "gfx1013"],
    "gfx900": ["gfx902", "gfx90c"],  # HIP refuses a gfx909 whatever the files; real ones are reported as gfx902
}


def gemm_on(lab, host, gfx):
    lab.swap_cards(host, [Card(gfx)])
    return blas(host, GEMMS)


@pytest.mark.parametrize(
    ("image", "families"),
    [
        ("forky-sdk", FAMILIES),
        pytest.param("experimental-sdk", {"gfx1030": ["gfx1031"], "gfx900": ["gfx90c"]}, marks=pytest.mark.slow),
    ],
    ids=["6", "7"],
)
def test_each_target_gets_the_kernels_that_its_donor_has(lab, start, image, families):
    host = start(image, "gfx1031")
    targets = [target for members in families.values() for target in members]
    for target in targets:
        before = gemm_on(lab, host, target)
        assert (before.status, f"for GPU arch : {target}" in before.output) == (134, True)
    role(lab, "rocm_tensile", rocm_tensile_targets=",".join(targets)).ok()
    for donor, members in families.items():
        expected = gemm_on(lab, host, donor).gemm
        print(donor, expected)
        assert len(expected) == 3
        assert expected[0] == ("generic" if donor == "gfx1010" else "tuned")
        for target in members:
            after = gemm_on(lab, host, target)
            assert (target, after.status, after.gemm) == (target, 0, expected), after.output
    assert role(lab, "rocm_tensile", rocm_tensile_targets=targets).ok().changed == 0
    assert host.sh("dpkg --verify $(dpkg-query -W -f '${Package} ' 'librocblas[0-9]')") == ""


MASTER = "TensileLibrary_lazy_{}.dat".format
# By a card and its stray file: how that is made, and what rocBLAS then does with an SGEMM.
BY_HAND = {
    ("gfx1031", MASTER("gfx1031")): (f"ln -s {MASTER('gfx1030')} $stray", "sgemm returned 6"),
    ("gfx1032", MASTER("gfx1032")): (f"cp {MASTER('gfx1030')} $stray", "sgemm returned 6"),
    ("gfx1034", MASTER("gfx1034")): ("for f in *gfx1030*; do ln -s $f ${f/gfx1030/gfx1034}; done", "sgemm returned 6"),
    ("gfx1035", MASTER("gfx1035")): ("ln -s nothing $stray", "Cannot read"),
}


@pytest.mark.slow
@pytest.mark.parametrize("image", ["forky-sdk", "experimental-sdk"])
def test_the_facts_tell_what_a_borrowed_master_does_and_site_leaves_it(lab, start, image):
    host = start(image, "gfx1031")
    path, targets = tensile_path(lab), [target for target, _stray in BY_HAND]
    for (_target, stray), (command, _outcome) in BY_HAND.items():
        host.sh(f"cd {path}; stray={stray}; {command}")
    # This card keeps its own code, so the master is all that is borrowed.
    host.sh(f"cd {path}; ln -sf {MASTER('gfx1100')} {MASTER('gfx1101')}")
    listing = f"cd {path}; find . -mindepth 1 -maxdepth 1 ! -type d -printf '%p %i %s %T@ %l\\n' | sort"
    planted = host.sh(listing)

    def coverage(found, target):
        files = found["installs"][0]["rocblas"]["tensile"]["targets"][target]
        return files["origin"], files["complete"], files["tuned"]

    before = facts(lab)
    assert f"{path}/{MASTER('gfx1031')}" in before["findings"][0]["fix"]
    assert (coverage(before, "gfx1101"), gemm_on(lab, host, "gfx1101").gemm) == (
        ("foreign", True, False),
        ["generic"] * 3,
    )
    for (target, _stray), (_command, outcome) in BY_HAND.items():
        attempt = gemm_on(lab, host, target)
        assert (coverage(before, target), attempt.gemm) == (("foreign", False, False), [])
        assert outcome in attempt.output

    lab.swap_cards(host, [Card("gfx1031")])
    wanted = {"rocm_tensile_targets": targets}
    play(lab, "site.yml", "--skip-tags=rocm_smoke_test", **wanted).ok()
    assert play(lab, "site.yml", "--skip-tags=rocm_smoke_test", **wanted).ok().changed == 0
    after = facts(lab)
    assert (after["findings"], blas(host, "sgemm").gemm) == ([], ["tuned"])
    for target in targets:
        lab.swap_cards(host, [Card(target)])
        launched = blas(host, "sgemm", prefix="env -u HSA_OVERRIDE_GFX_VERSION").gemm
        assert (coverage(after, target), launched) == (("managed", True, True), ["tuned"])
    play(lab, "playbooks/uninstall.yml", "--tags=rocm_tensile").ok()
    assert (host.sh(listing), host.sh(f"find {path} -mindepth 1 -type d")) == (planted, "")


@pytest.mark.slow
def test_gfx12_from_each_other(lab, start):
    host = start("experimental-sdk", "gfx1201")
    host.sh(f"rm {tensile_path(lab)}/*gfx1201*")
    assert blas(host, "sgemm").status == 134
    role(lab, "rocm_tensile").ok()
    assert blas(host, GEMMS).gemm == ["generic"] * 3


@pytest.mark.slow
def test_a_pack_of_real_files_restores_a_stripped_target(lab, start):
    host = start("forky-sdk", "gfx906")
    path, expected = tensile_path(lab), blas(host, GEMMS).gemm
    pack = lab.folder / "gfx906.tar"
    with pack.open("wb") as stream:
        subprocess.run(
            host.ssh_command(f"cd {path}/.. && tar -c library/*gfx906* library/*_fallback.dat"),
            stdout=stream,
            check=True,
        )
    host.sh(f"rm {path}/*gfx906*")
    assert (blas(host, "sgemm").status, facts(lab)["gpus"][0]["route"]) == (134, "override")
    packs = [{"gfx": 906, "src": str(pack), "checksum": hashlib.sha256(pack.read_bytes()).hexdigest()}]
    assert role(lab, "rocm_tensile", "--check", rocm_tensile_packs=packs).ok().changed == 1
    assert blas(host, "sgemm").status == 134
    role(lab, "rocm_tensile", rocm_tensile_packs=packs).ok()
    after = blas(host, f"{GEMMS} saxpy")
    assert (after.gemm, after.saxpy, expected[0]) == (expected, True, "tuned")
    assert (facts(lab)["verdict"], role(lab, "rocm_tensile", rocm_tensile_packs=packs).ok().changed) == ("ready", 0)


@pytest.mark.parametrize("image", ["forky-sdk", "trixie-sdk"], ids=["lazy masters", "a single master"])
def test_gfx803_gets_generic_kernels_unless_the_tuned_ones_are_asked_for(lab, start, image):
    host = start(image, "gfx803")
    assert blas(host, "sgemm").gemm == ["tuned"]
    role(lab, "rocm_tensile").ok()
    after = blas(host, f"{GEMMS} saxpy")
    assert (after.status, after.gemm, after.saxpy) == (0, ["generic"] * 3, True), after.output
    assert (finding_ids(lab), role(lab, "rocm_tensile", rocm_tensile_generic="803").ok().changed) == ([], 0)
    role(lab, "rocm_tensile", rocm_tensile_tuned=["gfx803"]).ok()
    assert blas(host, "sgemm").gemm == ["tuned"]


@pytest.mark.parametrize(
    ("image", "cards"),
    [
        ("forky-sdk", ["gfx1031", "gfx1030"]),
        *(
            pytest.param(image, cards.split(), marks=pytest.mark.slow)
            for image, cards in [
                ("forky-sdk", "gfx803 gfx906"),
                ("forky-sdk", "gfx1010 gfx1031"),
                ("trixie-sdk", "gfx803 gfx900"),
                ("trixie-sdk", "gfx1031 gfx906"),
                ("trixie-sdk", "gfx803 gfx90c"),
            ]
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "+".join(value),
)
def test_one_process_multiplies_on_unlike_gpus_in_any_order(lab, start, image, cards):
    """rocBLAS 5.5.1 returns success where it launches nothing, so the dispatches are counted."""
    host = start(image, *cards)
    role(lab, "rocm_tensile").ok()
    for order in ([0, 1, 0], [1, 0, 1]):
        found = blas(host, " ".join(f"--device {index} sgemm" for index in order))
        reached = [each.device for each in found.dispatches if each.kernel.startswith("Cijk_A")]
        assert (found.status, reached) == (0, [cards[index] for index in order]), found.output
        assert ("gfx803", "tuned") not in zip(reached, found.gemm, strict=True)


def test_a_full_disk_and_a_users_own_folder(lab, start):
    host = start("forky-sdk", "gfx1031", podman_options=["--tmpfs=/small:size=20m"])
    path = tensile_path(lab)
    host.sh(
        f"install -d -o student /small/library /home/student/library; for d in /small /home/student; do ln -s {path}/* $d/library; done"
    )
    before = host.sh("ls -A /small/library")
    assert "no room" in module(lab, "tensile_library", path="/small/library", gfx="gfx1031")["msg"]
    assert (host.sh("ls -A /small/library"), facts(lab)["managed"]) == (before, {})
    assert module(lab, "tensile_library", path="/home/student/library", gfx="gfx1031")["changed"]
    assert set(host.sh("find /home/student/library/gfx1031 -printf '%u\n'").split()) == {"student"}
    assert module(lab, "tensile_info", path="/home/student")["targets"]["gfx1031"]["origin"] == "managed"


def test_nothing_is_added_where_the_runtime_falls_back(lab, start):
    host = start("trixie-sdk", "gfx1031")
    result = module(lab, "tensile_library", path=tensile_path(lab), gfx="gfx1031")
    assert (result["changed"], "by itself" in result["msg"], blas(host, "sgemm").gemm) == (False, True, ["tuned"])


@pytest.mark.slow
def test_a_real_package_upgrade(lab, start):
    host = start("forky-sdk", "gfx1031")
    old = tensile_path(lab)
    role(lab, "rocm_tensile").ok()
    host.sh(f"{ADD_EXPERIMENTAL} && apt-get -qq update && {APT} -t experimental install {SDK} && {APT} autopurge")
    assert tensile_path(lab) != old
    assert {"tensile_stale", "tensile_missing"} <= set(finding_ids(lab))
    role(lab, "rocm_tensile").ok()
    assert (finding_ids(lab), blas(host, "sgemm").gemm) == (["kernels_missing"], ["tuned"])
    assert host.ssh(f"test -e $(dirname {old})").returncode == 1


@pytest.mark.slow
def test_after_the_upgrade_from_debian_13_both_cards_multiply_with_no_run(lab, start):
    """Python changes too, so the hook's command runs from its sources."""
    host = start("trixie-sdk", "gfx803", "gfx1031")
    play(lab, "site.yml", "--tags=rocm_tensile,rocm_runtime", rocm_tensile_tuned="gfx1030").ok()
    old = tensile_path(lab)
    host.sh("sed -i '/security\\|updates/d; s/trixie/forky/' /etc/apt/sources.list && apt-get -qq update")
    assert "ROCm now needs an override" in host.sh(f"{APT} install python3 {SDK} 2>&1")
    assert host.ssh(f"test -e {old}").returncode == 1
    assert blas(host, "--device 0 sgemm --device 1 sgemm").gemm == ["generic", "generic"]
    assert blas(host, "--device 1 sgemm --device 0 sgemm").gemm == ["generic", "generic"]
