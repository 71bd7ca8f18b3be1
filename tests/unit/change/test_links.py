"""/opt/rocm, and the alternatives of TheRock's releases."""

import os

import pytest
from ansible_collections.gpulab.rocm.plugins.module_utils._change.sdk import link, therock_links
from ansible_collections.gpulab.rocm.plugins.module_utils._formats.errors import Refused

from unit.stand_ins import calls, tool

LINK, THEIRS, OLDER, NEWER = "/opt/rocm", "/opt/rocm-6.2.0", "/opt/rocm-6.3.0", "/opt/rocm-6.4.0"
CORE = "/opt/rocm/core-7.10"


@pytest.fixture
def classic(machine):
    for install in (THEIRS, OLDER, NEWER):
        machine.file(f"{install}/bin/hipcc")
    return machine.link(LINK, THEIRS)


def test_a_real_folder_is_not_replaced_by_a_link(classic):
    with pytest.raises(Refused, match="is a real directory"):
        link.point(classic.remove(LINK).file(f"{LINK}/bin/hipcc").changes(), NEWER)


def test_the_admins_link_comes_back_after_two_changes(classic):
    link.point(classic.changes(), OLDER)
    link.point(classic.changes(), NEWER)
    link.restore(classic.changes())
    assert os.readlink(classic.path(LINK)) == THEIRS


def test_what_has_taken_the_links_place_is_not_replaced(classic):
    link.point(classic.changes(), NEWER)
    link.restore(classic.remove(LINK).file(LINK, "the admin's").changes())
    assert classic.snapshot()["opt/rocm"] == b"the admin's"


@pytest.mark.parametrize(
    "change", [lambda changes: link.point(changes, NEWER), link.restore, link.clear], ids=["point", "restore", "clear"]
)
def test_check_mode_leaves_the_link(classic, change):
    link.point(classic.changes(), OLDER)
    assert change(classic.changes(check_mode=True))["changed"]
    assert os.readlink(classic.path(LINK)) == OLDER


@pytest.fixture
def therock(machine):
    """A release that has lost its alternatives."""
    machine.package("amdrocm7.10-gfx1030", "7.10.0-1").file(f"{CORE}/bin/hipcc").file(f"{CORE}/bin/rocminfo")
    return tool(machine, "update-alternatives")


def registered(machine):
    therock_links.mend(machine.changes())
    return [call.split()[2] for call in calls(machine) if "--install" in call]


def test_another_packages_program_is_not_replaced_by_an_alternative(therock):
    links = registered(therock.file("/usr/bin/hipcc"))
    assert [path for path in links if path.startswith("/usr/bin/")] == ["/usr/bin/rocminfo"]


def test_a_program_that_anyone_can_alter_is_not_put_on_roots_path(therock):
    therock.path(f"{CORE}/bin/hipcc").chmod(0o777)
    assert registered(therock) == []


def test_only_the_alternatives_of_a_release_that_is_gone_are_dropped(machine):
    gone = "/opt/rocm/core-7.9"
    machine.file(f"{CORE}/bin/hipcc").link("/opt/rocm/core", "/etc/alternatives/core")
    machine.file("/var/lib/dpkg/alternatives/core", f"auto\n/opt/rocm/core\n\n{CORE}\n2\n{gone}\n1\n")
    therock_links.mend(tool(machine, "update-alternatives").changes())
    assert calls(machine) == [f"update-alternatives --remove core {gone}"]
