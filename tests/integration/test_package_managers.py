"""Extra releases, missing lists and apt's marks, with the installed collection and real package managers."""

import json
import re

import pytest

from integration.mirrors import AS_OTHER_SYSTEM, LOGIN, ONLY_THE_MIRROR, OUR_FILES, package_names, start_with

pytestmark = pytest.mark.everyday


@pytest.fixture
def play(lab, typed, mirror):
    """`site` stops after the SDK, since the stand-in packages hold no ROCm that could run."""

    def run(playbook, *arguments, **options):
        variables = json.dumps({**mirror, **{f"rocm_sdk_{name}": value for name, value in options.items()}})
        tags = ["--tags=rocm_sdk"] if playbook == "site" else []
        words = ("-i", lab.inventory, f"gpulab.rocm.{playbook}", "-e", variables, *tags, *arguments)
        return typed("ansible-playbook", *words)

    return run


@pytest.fixture
def new_image(start, mirror):
    """It has no C++ headers and no lists, and its only source is the stand-in for the distribution."""
    url = mirror["rocm_sdk_mirror"]
    setup = f"""rm -f /etc/apt/sources.list.d/* /var/lib/apt/lists/*_*
/usr/lib/apt/apt-helper download-file {url}rocm/rocm.gpg.key /etc/apt/trusted.gpg.d/lab.asc >/dev/null
echo 'deb {url}distribution/5.5.1 main main' > /etc/apt/sources.list
"""
    return start("trixie", "gfx1100", setup=setup)


def autoremovable(host):
    return sorted(re.findall(r"(?m)^Remv (\S+)", host.sh("apt-get --simulate autoremove")))


def installed(host):
    return host.sh("dpkg-query -W -f '${db:Status-Abbrev}${Package}\\n' | grep ^.i; apt-mark showmanual")


def test_check_mode_says_that_apt_has_no_lists_yet(new_image, play):
    said = play("site", "--check", source="distro").ok().text
    assert "since apt has no package lists on this host yet. A real run fetches them." in said
    assert ("It offers" in said, new_image.sh("find /var/lib/apt/lists -name '*_*'")) == (False, "")


def test_check_mode_says_so_of_dnf(start, mirror, play):
    host = start_with("dnf", start, mirror)
    play("site", version="7.2.4", profile="minimal").ok()
    host.sh("dnf clean all")
    assert "dnf has no package lists on this host yet" in play("site", "--check", version="7.2.4").ok().text


def test_a_run_on_arch_says_how_to_get_them(start, mirror, play):
    configuration = rf"[options]\n[extra]\nSigLevel = Never\nServer = {mirror['rocm_sdk_mirror']}arch\n"
    setup = AS_OTHER_SYSTEM.format(r"ID=arch\n") + f"printf '{configuration}' > /etc/pacman.conf\n"
    setup += "mkdir -p /var/lib/pacman; pacman -Sy --noconfirm base; rm /var/lib/pacman/sync/*\n"
    start("trixie-tools", "gfx1100", setup=setup)
    assert "no package lists on this host yet. Run `pacman -Syu`" in play("site", source="auto").text


def test_autoremove_finds_all_that_was_brought_and_only_once_the_sdk_is_gone(new_image, play):
    host, before = new_image, installed(new_image)
    play("site", version="10.1").ok()
    assert {"g++", "libatomic1"} <= set(host.sh("apt-mark showauto").split())
    play("uninstall").ok()
    assert autoremovable(host) == []
    play("uninstall", state="absent").ok()
    assert autoremovable(host) == ["g++", "libatomic1", "libstdc++-14-dev"]
    host.sh("apt-get --yes autoremove")
    assert (installed(host), host.sh(OUR_FILES)) == (before, "")


def test_what_someone_asks_for_before_or_afterwards_stays(new_image, play):
    new_image.sh("apt-get update && apt-get --yes install libatomic1")
    play("site", version="10.1").ok()
    new_image.sh("apt-get --yes install g++")
    play("uninstall", state="absent").ok()
    assert autoremovable(new_image) == []


def test_uninstall_leaves_nothing_beside_someone_elses_sdk(new_image, play):
    new_image.sh("apt-get update && apt-get --yes install rocminfo libamdhip64-dev librocblas-dev hipcc libhipblas-dev")
    play("site", source="distro").ok()
    play("uninstall").ok()
    assert (autoremovable(new_image), new_image.sh(OUR_FILES)) == (["g++", "libstdc++-14-dev"], "")


@pytest.mark.parametrize("manager", ["apt", "dnf"])
def test_a_newer_extra_never_has_the_link_and_goes_when_it_is_off_the_list(start, mirror, play, manager):
    host = start_with(manager, start, mirror)
    play("site", version="7.1.1").ok()
    host.sh("rm -f /var/log/alternatives.log")
    play("site", extra_versions="7.2.4").ok()
    assert "rocblas7.2.4" in package_names(host)
    assert host.sh("readlink -f /opt/rocm") == "/opt/rocm-7.1.1\n"
    assert "to point to /opt/rocm-7.2.4" not in host.sh("cat /var/log/alternatives.log")
    play("site", remove_others=True).ok()
    assert (host.sh("ls /opt"), "7.2.4" in host.sh(f"{OUR_FILES} | grep ^/etc")) == ("rocm\nrocm-7.1.1\n", False)


def test_therocks_releases_stand_side_by_side_behind_a_login(start, mirror, play):
    host = start("trixie", "gfx1031", setup=ONLY_THE_MIRROR)
    private = mirror["rocm_sdk_mirror"].replace("://", f"://{LOGIN}@") + "private"
    run = play("site", "-v", version="7.14", extra_versions=[10.0, "10.1"], mirror=private).ok()
    assert LOGIN.partition(":")[2] not in run.output
    assert host.sh("readlink -f /opt/rocm/lib; ls /opt/rocm").split() == [
        *("/opt/rocm/core-7.14/lib", "core", "core-10.0", "core-10.1", "core-7.14", "lib")
    ]
    again = play("site", "-v", extra_versions="10.1 10.0", remove_others=True, mirror=private).ok()
    assert (again.changed, LOGIN.partition(":")[2] in again.output) == (0, False)
    refused = play("site", extra_versions="7.2.4", migrate=True)
    assert (refused.changed, "ROCm 7.2.4 cannot stand beside ROCm 7.14.0" in refused.text) == (0, True)
