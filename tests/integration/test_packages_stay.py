"""Real package managers: nothing is removed before its replacement is there, and no login is shown."""

import pytest

from integration.mirrors import LOGIN, ONLY_THE_MIRROR, OUR_FILES, install_deb, package_names, start_with
from lab.control import play, report, role

SECRET = LOGIN.partition(":")[2]


@pytest.mark.parametrize(
    "manager", ["apt", *(pytest.param(each, marks=pytest.mark.slow) for each in ("dnf", "zypper"))]
)
def test_a_migration_through_a_private_mirror_that_lacks_a_package(lab, start, mirror, mirror_host, manager):
    host = start_with(manager, start, mirror)
    url = mirror["rocm_sdk_mirror"].replace("://", f"://{LOGIN}@") + "private"

    def site(version, **more):
        variables = {**mirror, "rocm_sdk_mirror": url, "rocm_sdk_version": version, "rocm_sdk_migrate": True, **more}
        run = play(lab, "site.yml", "--tags=rocm_sdk", "--diff", "-vvv", **variables)
        reports = "".join(path.read_text() for path in (lab.folder / "report").iterdir())
        assert SECRET not in run.output + reports
        return run

    site("7.2.4").ok()
    before = (package_names(host), host.sh(OUR_FILES))
    holders = host.sh(f"grep -rlas {SECRET} /etc /var /root /tmp | xargs stat -c '%U %a'")
    assert holders == "root 600\n"

    move = "for f in $(find /srv -name 'amdrocm10.1-gfx1100*'); do mv $f {}; done"
    mirror_host.sh(move.format("$f.gone"))
    try:
        assert "none of the old ones was removed" in site("10.1.0").text
    finally:
        mirror_host.sh(move.format("${f%.gone}"))
    assert (package_names(host), host.sh(OUR_FILES)) == before

    mirror_host.sh("wc -c < /tmp/requests > /tmp/seen")
    site("10.1.0").ok()
    fetched = mirror_host.sh("tail -c +$(cat /tmp/seen) /tmp/requests | grep -ac 'GET.*amdrocm10.1-gfx1100.* 200 '")
    assert (fetched, "rocblas7.2.4" in package_names(host)) == ("1\n", False)
    assert SECRET not in play(lab, "gpulab.rocm.uninstall", "--diff", "-vvv", rocm_sdk_state="absent").ok().output
    assert (package_names(host), host.sh(OUR_FILES)) == ([], "")


def test_a_wrong_password_and_a_packs_token_are_not_shown(lab, start, mirror):
    start("forky-sdk", "gfx1201")
    private = mirror["rocm_sdk_mirror"].replace("://", f"://ada:wrong-{SECRET}@") + "private"
    packs = [{"gfx": "gfx1201", "src": f"{private}/p.zip?token={SECRET}", "checksum": "0" * 64}]
    run = play(lab, "site.yml", "--tags=rocm_tensile", "-vvv", rocm_tensile_packs=packs)
    reports = "".join(path.read_text() for path in (lab.folder / "report").iterdir())
    assert ("HTTP status 401" in report(lab)["node"]["error"], SECRET in run.output + reports) == (True, False)


def test_a_failed_dkms_install_costs_no_sdk(lab, start, mirror, tmp_path):
    setup = f"""{ONLY_THE_MIRROR}
        mkdir -p /lib/modules/$(uname -r)/kernel /lib/modules/$(uname -r)/build
        echo 'DPkg::Pre-Invoke {{"test ! -e /fail";}};' > /etc/apt/apt.conf.d/fail; touch /fail
    """
    host = start("trixie", "gfx1100", setup=setup, podman_options=[f"--volume={tmp_path}:/run"])
    assert role(lab, "rocm_driver", **mirror, rocm_driver_source="dkms").status == 2
    host.sh("rm /fail")
    play(lab, "site.yml", "--tags=rocm_sdk,rocm_driver", **mirror, rocm_sdk_version="7.2.4").ok()
    assert "rocblas7.2.4" in package_names(host)
    play(lab, "gpulab.rocm.uninstall").ok()
    assert "rocblas7.2.4" in package_names(host)


def test_the_distributions_packages_give_way_only_once_amds_are_fetched(lab, start, sdk):
    host = start("trixie", "gfx1100", setup=ONLY_THE_MIRROR)
    install_deb(host, "librocblas0")
    failed = sdk(version="7.2.4", migrate=True, profile="ml")  # the mirror has no such packages
    assert (failed.status, package_names(host), host.sh(OUR_FILES)) == (2, ["librocblas0"], "")
