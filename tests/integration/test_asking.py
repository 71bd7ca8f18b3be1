"""Real apt is asked before any package changes, and what it cannot supply leaves no trace."""

import contextlib

import pytest

from integration.mirrors import AS_OTHER_SYSTEM, HEADERS, ONLY_THE_MIRROR, OUR_FILES, package_names, start_with
from lab.control import finding_ids
from lab.hardware import Card
from lab.hosts import free_port

TRACES = f"{OUR_FILES}; ls /var/lib/apt/lists | grep rocm; :"
STABLE = "/srv/rocm/core/packages/debian13"


def with_distribution(mirror, version):
    source = f"deb [trusted=yes] {mirror['rocm_sdk_mirror']}distribution/{version} main main"
    return f"echo '{source}' > /etc/apt/sources.list\n"


@contextlib.contextmanager
def unpublished(mirror_host, pattern):
    """The index is made anew, so that it no longer lists the packages."""
    reindex = f'python3 -Bc \'import mirror; mirror.index_apt("{STABLE}", "stable", "AMD")\''
    mirror_host.sh(f"mkdir -p /held; mv {STABLE}/pool/{pattern} /held; cd /lab/guest; {reindex}")
    try:
        yield
    finally:
        mirror_host.sh(f"mv /held/* {STABLE}/pool; cd /lab/guest; {reindex}")


def test_a_missing_package_leaves_the_old_rocm_and_auto_takes_the_next(lab, start, sdk, mirror, mirror_host):
    host = start("trixie", "gfx1100", setup=HEADERS + with_distribution(mirror, "5.5.1"))
    sdk(version="7.2.4").ok()
    before = (package_names(host), host.sh(TRACES), host.sh("readlink -f /opt/rocm"))
    with unpublished(mirror_host, "amdrocm10.2-gfx1100_*"):
        refused = sdk(version="10.2", migrate=True)
        assert "lacks amdrocm10.2-gfx1100. It offers 10.0 for" in refused.text
        assert "10.2 for gfx1010, gfx1030, gfx1031." in refused.text
        assert (package_names(host), host.sh(TRACES), host.sh("readlink -f /opt/rocm")) == before

        sdk(source="distro", migrate=True).ok()
        assert (host.sh("dpkg-query -W -f '${Version}' hipcc"), host.sh("find /etc/apt -name '*gpulab*'")) == (
            "5.5.1-1",
            "",
        )
        sdk(state="absent").ok()

        assert "check mode could not verify" in sdk("--check", source="auto").ok().text
        assert "ROCm 10.1.0 from AMD is taken instead" in sdk(source="auto").ok().text
        assert host.sh("readlink -f /opt/rocm/core; dpkg-query -W -f '${Status}' libatomic1").split("\n") == [
            "/opt/rocm/core-10.1",
            "install ok installed",
        ]
        assert sdk(source="auto").ok().changed == 0


def test_an_outage_does_not_choose_the_sdk(start, sdk, mirror):
    host = start("trixie", "gfx1100", setup=HEADERS + with_distribution(mirror, "5.5.1"))
    for options, why in [
        ({"mirror": f"http://127.0.0.1:{free_port()}"}, "cannot be fetched"),
        ({"mirror": f"{mirror['rocm_sdk_mirror']}private/"}, "HTTP Error 401"),
        ({"key_fingerprints": []}, "has fingerprint"),
    ]:
        run = sdk(source="auto", **options)
        assert (run.status, why in run.text, package_names(host), host.sh(TRACES)) == (2, True, [], ""), run.output


@pytest.mark.parametrize(
    ("manager", "index"),
    [
        ("apt", "apt/7.2.4/dists/noble/InRelease"),
        pytest.param("dnf", "el9/7.2.4/main/repodata/repomd.xml", marks=pytest.mark.slow),
        pytest.param("zypper", "zyp/7.2.4/main/repodata/repomd.xml", marks=pytest.mark.slow),
    ],
)
def test_a_repository_that_cannot_be_refreshed_is_taken_out_again(start, sdk, mirror, mirror_host, manager, index):
    host = start_with(manager, start, mirror)
    mirror_host.sh(f"cp -p /srv/rocm/{index} /whole; echo damaged > /srv/rocm/{index}")
    try:
        run = sdk(version="7.2.4")
    finally:
        mirror_host.sh(f"mv /whole /srv/rocm/{index}")
    assert (run.status, "could not be refreshed" in run.text, host.sh(TRACES)) == (2, True, ""), run.output


def test_a_siblings_package_and_the_links_that_a_removal_takes(lab, start, sdk):
    host = start("trixie", "gfx1013", setup=ONLY_THE_MIRROR)
    links = "readlink -e /opt/rocm/core /opt/rocm/lib; :"
    whole = "/opt/rocm/core-10.2\n/opt/rocm/core-10.2/lib\n"
    sdk().ok()
    assert ("amdrocm10.2-gfx1010" in package_names(host), host.sh(links)) == (True, whole)

    host.sh("apt-get -qq install amdrocm-core10.2-gfx1030 && apt-get -qq purge amdrocm-core10.2-gfx1030")
    assert (host.sh(links), "link_missing" in finding_ids(lab)) == ("", True)
    assert (sdk("--check").ok().changed, host.sh(links)) == (1, "")
    sdk().ok()
    assert (host.sh(links), sdk().ok().changed) == (whole, 0)

    # The administrator's own target stays when ours goes.
    host.sh("""sed -i '/amdrocm-base/d' /var/lib/gpulab-rocm/state.json; apt-get -qq install amdrocm10.2-gfx1100""")
    sdk(state="absent").ok()
    assert ("amdrocm10.2-gfx1010" in package_names(host), host.sh(links)) == (False, whole)


@pytest.mark.slow
def test_the_index_tells_the_version_of_a_distribution_that_the_table_lacks(lab, start, sdk, mirror):
    system = AS_OTHER_SYSTEM.format(r"ID=ubuntu\nID_LIKE=debian\nVERSION_ID=27.04\n")
    host = start("trixie", "gfx803", setup=system + with_distribution(mirror, "10.0.0"))
    refused = sdk(source="auto")
    assert ("the index offers ROCm 10.0.0" in refused.text, "is a gfx803" in refused.text) == (True, True)
    assert (refused.status, package_names(host), host.sh(OUR_FILES)) == (2, [], "")
    lab.swap_cards(host, [Card("gfx1100")])
    assert "index offers ROCm 10.0.0" in sdk(source="auto").ok().text
    assert "librocblas-dev" in package_names(host)
