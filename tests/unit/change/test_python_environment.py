"""Installing into an environment and deleting it, on this machine's own disk. A function stands in for pip."""

import json
import os
import pwd
import shutil
import stat
import struct
import tempfile
from contextlib import suppress
from pathlib import Path
from unittest.mock import Mock

import pytest
from ansible_collections.gpulab.rocm.plugins.module_utils._advice.python.wheel_indexes import Install
from ansible_collections.gpulab.rocm.plugins.module_utils._change.changes import Changes
from ansible_collections.gpulab.rocm.plugins.module_utils._change.python import python_environment, python_stage
from ansible_collections.gpulab.rocm.plugins.module_utils._change.python.python_environment import WantedEnvironment
from ansible_collections.gpulab.rocm.plugins.module_utils._formats.errors import Deferred, Refused
from ansible_collections.gpulab.rocm.plugins.module_utils._probe.fs import rights
from ansible_collections.gpulab.rocm.plugins.module_utils._probe.fs.host import Host

from unit import binaries
from unit.machine import in_a_child

pytestmark = pytest.mark.sweep

IS_ROOT = os.getuid() == 0
needs_root = pytest.mark.skipif(not IS_ROOT, reason="only root can act as other accounts")
OWNER = pwd.getpwnam("daemon") if IS_ROOT else pwd.getpwuid(os.getuid())
OTHER, CLASS, GUEST = "bin", 54323, 54324
SITE = "lib/python3.12/site-packages"
ACL = "system.posix_acl_access"


def write(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def give(top, name, gid=None):
    account = pwd.getpwnam(name)
    for path in (top, *top.rglob("*")):
        os.lchown(path, account.pw_uid, account.pw_gid if gid is None else gid)


def venv(path, owner=OWNER.pw_name, created=False):
    write(path / "pyvenv.cfg", "include-system-site-packages = false\n")
    for name in ("old/__init__.py", "old-1.0.dist-info/RECORD", "pip-25.0.dist-info/RECORD"):
        write(path / SITE / name)
    write(
        path / SITE / "gpulab-rocm.json", json.dumps({"schema": 1, "created": created, "packages": [], "installed": {}})
    )
    (path / "bin").mkdir()
    give(path, owner)
    return path


def state_of(top):
    def describe(path):
        status = path.lstat()
        content = os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes()
        return status.st_uid, status.st_gid, status.st_mode, content

    return {str(path.relative_to(top)): describe(path) for path in (top, *top.rglob("*"))}


def add_a_package(site):
    write(site / "new/__init__.py")
    write(site / "new-1.0.dist-info/RECORD", "../../../bin/new,,\n")
    write(site.parents[2] / "bin/new", "#!/bin/sh\n")


def fail(site):
    raise Refused("pip failed.")


@pytest.fixture
def top():
    """pytest's own folders are closed to other accounts."""
    folder = Path(tempfile.mkdtemp()).resolve()
    folder.chmod(0o755)
    yield folder
    shutil.rmtree(folder)


@pytest.fixture
def install(monkeypatch):
    """Each step gets the site-packages that pip would work on, with the owner's rights."""
    monkeypatch.setattr(python_stage.ctypes, "CDLL", Mock())  # a sync takes long on a busy disk
    monkeypatch.setattr(python_environment, "Session", Mock())

    def ensure(path, *steps, owner=OWNER.pw_name, check_mode=False, holders=(), **request):
        account = pwd.getpwnam(owner)
        own = rights.Rights(account.pw_uid, account.pw_gid, (account.pw_gid,))

        def make_venv(_python, folder, *_options):
            with rights.acting_as(own):
                write(Path(folder, "pyvenv.cfg"))
                Path(folder, SITE).mkdir(parents=True)

        def pip(*_arguments):
            with rights.acting_as(own):
                for step in steps:
                    step(path / ".gpulab-rocm~/new" / SITE)

        monkeypatch.setattr(python_environment, "Installer", Mock(return_value=Mock(make_venv=make_venv, install=pip)))
        changes = Changes(Host(), check_mode)
        changes.busy_with = lambda: list(holders)
        python_environment.ensure(
            changes, WantedEnvironment(str(path), owner, "/none", "3.12", packages=["new"], **request)
        )
        return changes

    return ensure


def remove(path, owner=OWNER.pw_name, host=None):
    changes = Changes(Host())
    python_environment.remove(changes, WantedEnvironment(str(path), owner, "", "3.12", host=host))
    return changes


@pytest.mark.parametrize("created", [True, False])
def test_only_an_environment_that_the_role_made_is_deleted(top, created):
    remove(venv(top / "venv", created=created))
    assert (top / "venv").exists() != created


def test_a_build_that_would_not_use_the_gpu_is_not_swapped_in(top, install):
    before = state_of(venv(top / "venv"))
    with pytest.raises(Refused, match="built for CUDA"):
        install(
            top / "venv",
            lambda site: write(site / "torch/version.py", "__version__ = '2.14.0'\ncuda = '13.0'\n"),
            frameworks={"torch": ["gfx1030"]},
        )
    assert state_of(top / "venv") == before


@needs_root
@pytest.mark.parametrize("check_mode", [False, True])
@pytest.mark.parametrize("mode", [0o755, 0o1777])
@pytest.mark.parametrize("typed", ["link", "link/mine"])
def test_a_link_does_not_make_root_give_a_folder_away(top, install, typed, mode, check_mode):
    (top / "roots").mkdir(0o755)
    (top / "home").mkdir()
    (top / "home/link").symlink_to(top / "roots")
    give(top / "home", OWNER.pw_name)
    if mode == 0o1777:  # as in /tmp
        os.chown(top / "home", 0, 0)
        (top / "home").chmod(mode)
    before = state_of(top)
    with pytest.raises(Refused, match="cannot make an environment"):
        install(top / "home" / typed, add_a_package, check_mode=check_mode)
    assert state_of(top) == before


@needs_root
def test_a_name_that_is_taken_in_a_sticky_folder_meanwhile_is_not_given_away(top, install, monkeypatch):
    (top / "roots").mkdir(0o755)
    top.chmod(0o1777)
    monkeypatch.setattr(python_environment, "Session", lambda *_arguments: (top / "venv").symlink_to(top / "roots"))
    with pytest.raises((Refused, FileExistsError)):
        install(top / "venv", add_a_package)
    assert (top / "roots").stat().st_uid == 0


@needs_root
@pytest.mark.parametrize("looks", range(1, 12))
def test_a_link_that_goes_after_it_was_followed_is_not_forgotten(top, install, monkeypatch, looks):
    (top / "roots").mkdir(0o755)
    (top / "venv").symlink_to(top / "roots")
    give(top / "venv", OWNER.pw_name)
    top.chmod(0o1777)
    readlink, seen = os.readlink, []

    def follow_and_remove(path):
        seen.append(readlink(path))
        if len(seen) == looks:
            os.unlink(path)
        return seen[-1]

    monkeypatch.setattr(os, "readlink", follow_and_remove)
    with suppress(Refused):
        install(top / "venv", add_a_package)
    assert (top / "roots").stat().st_uid == 0


@needs_root
@pytest.mark.parametrize("named", [OWNER.pw_name, OTHER, "root"])
@pytest.mark.parametrize("victim", [OTHER, "root"])
def test_a_link_to_anothers_environment_gets_nothing_done_there(top, install, victim, named):
    before = state_of(venv(top / "theirs", victim, created=True))
    (top / "home").mkdir()
    (top / "home/v1").symlink_to(top / "theirs")
    give(top / "home", OWNER.pw_name)
    with pytest.raises(Refused):
        install(top / "home/v1", add_a_package, owner=named)
    assert "is not deleted" in remove(top / "home/v1", named).warnings[0]
    assert state_of(top / "theirs") == before


@needs_root
@pytest.mark.parametrize(("mode", "is_served"), [(0o755, False), (0o2775, True)])
def test_a_group_that_can_swap_an_environment_must_be_one_that_shares_it(top, install, mode, is_served):
    give(venv(top / "class/venv"), OWNER.pw_name, CLASS)
    (top / "class/venv").chmod(mode)
    os.chown(top / "class", 0, CLASS)
    (top / "class").chmod(0o2775)
    if is_served:
        assert install(top / "class/venv", add_a_package).changed
    else:
        with pytest.raises(Refused, match="can be altered by other accounts"):
            install(top / "class/venv", add_a_package)


def test_an_owners_link_to_a_folder_of_their_own_is_followed(top, install):
    (top / "home").mkdir()
    (top / "home/venv").symlink_to(venv(top / "scratch"))
    give(top / "home", OWNER.pw_name)
    install(top / "home/venv", add_a_package)
    assert (top / "scratch" / SITE / "new").is_dir()


def test_what_site_packages_links_to_is_not_deleted(top):
    path, kept = venv(top / "venv"), venv(top / "kept", created=True)
    shutil.rmtree(path / SITE)
    (path / SITE).symlink_to(kept / SITE)
    before = state_of(kept)
    remove(path)
    assert state_of(kept) == before


def acl(*named):
    entries = [(1, 7, -1), *named, (4, 5, -1), (0x10, 7 if named[0][1] & 2 else 5, -1), (0x20, 0, -1)]
    return struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in sorted(entries))


def their_folder(top):
    write(top / "theirs/code.py")
    give(top / "theirs", OWNER.pw_name)
    return top / "theirs"


def with_their_python(path, top, named_in_settings):
    write(top / "python/bin/python3.12")
    write(top / "python/lib/python3.12/os.py")
    give(top / "python/lib/python3.12", OWNER.pw_name)
    if named_in_settings:
        write(path / "pyvenv.cfg", f"home = {top}/python/bin\ninclude-system-site-packages = false\n")
    else:
        (path / "bin/python").symlink_to(top / "python/bin/python3.12")


def with_a_link_to_roots_folder(path, top):
    their_folder(top / "roots")
    (path / SITE / "linked").symlink_to(top / "roots")


def with_a_loop(path, top):
    (their_folder(top) / "loop").symlink_to("loop")
    write(path / SITE / "a.pth", f"{top}/theirs/loop\n")


def editable(top):
    return json.dumps({"url": their_folder(top).as_uri(), "dir_info": {"editable": True}})


OPENINGS = {
    "site-packages": lambda path, top: (path / SITE).chmod(0o777),
    "sticky site-packages": lambda path, top: (path / SITE).chmod(0o1777),
    "a module": lambda path, top: give(path / SITE / "old/__init__.py", OWNER.pw_name),
    "a package named share": lambda path, top: (path / SITE).joinpath("share").symlink_to(their_folder(top)),
    "bin": lambda path, top: give(path / "bin", OWNER.pw_name),
    "pyvenv.cfg": lambda path, top: (path / "pyvenv.cfg").chmod(0o666),
    "an ACL": lambda path, top: os.setxattr(path / SITE, ACL, acl((2, 7, GUEST))),
    "a default ACL": lambda path, top: os.setxattr(path / SITE, "system.posix_acl_default", acl((2, 7, GUEST))),
    "a .pth file's folder": lambda path, top: write(path / SITE / "a.pth", f"{their_folder(top)}\n"),
    "a folder that is not there yet": lambda path, top: write(path / SITE / "a.pth", f"{their_folder(top)}/later\n"),
    "a loop, for now": with_a_loop,
    "an editable install": lambda path, top: write(path / SITE / "old-1.0.dist-info/direct_url.json", editable(top)),
    "behind a link": with_a_link_to_roots_folder,
    "its Python's library": lambda path, top: with_their_python(path, top, False),
    "its home's library": lambda path, top: with_their_python(path, top, True),
}


@needs_root
@pytest.mark.parametrize("opening", OPENINGS)
def test_root_works_in_no_environment_that_loads_what_others_can_alter(top, install, opening):
    path = venv(top / "venv", "root", created=True)
    OPENINGS[opening](path, top)
    with pytest.raises(Refused, match="other accounts can alter"):
        install(path, add_a_package, owner="root")
    assert not remove(path, "root").changed


@needs_root
def test_root_works_in_its_own_though_uv_left_its_lock_open(top, install):
    write(venv(top / "venv", "root") / ".lock")
    (top / "venv/.lock").chmod(0o777)
    assert install(top / "venv", add_a_package, owner="root").changed


def link_the_package(path, top, relative=False):
    (path / SITE / "old").rename(top / "scratch")
    (path / SITE / "old").symlink_to(os.path.relpath(top / "scratch", path / SITE) if relative else top / "scratch")
    give(path, OWNER.pw_name)


def replace_the_package(site):
    (site / "old/__init__.py").unlink()
    write(site / "old/__init__.py", "replaced")


def take_out_the_line(site):
    (site / "easy-install.pth").write_text("")


def test_a_failure_leaves_what_a_link_leads_to(top, install):
    link_the_package(venv(top / "venv"), top)
    before = state_of(top)
    with pytest.raises(Refused, match="left as it was"):
        install(top / "venv", replace_the_package, fail)
    assert state_of(top) == before


def test_a_linked_package_is_replaced_inside_the_environment(top, install):
    link_the_package(venv(top / "venv"), top)
    (warning,) = install(top / "venv", replace_the_package).warnings
    assert f"{top}/scratch, was left as it is" in warning
    assert (top / "venv" / SITE / "old/__init__.py").read_text() == "replaced"
    assert (top / "scratch/__init__.py").read_text() == ""


@pytest.mark.parametrize("is_a_link", [False, True])
def test_a_failure_leaves_the_line_of_a_develop_install(top, install, is_a_link):
    pth = venv(top / "venv") / SITE / "easy-install.pth"
    write(top / "lines" if is_a_link else pth, "/src/torch\n")
    if is_a_link:
        pth.symlink_to(top / "lines")
    give(top, OWNER.pw_name)
    with pytest.raises(Refused, match="left as it was"):
        install(top / "venv", take_out_the_line, fail)
    assert pth.read_text() == "/src/torch\n"


@pytest.mark.parametrize("relative", [False, True])
def test_what_pip_does_not_touch_stays_as_it_was(top, install, relative):
    site = venv(top / "venv") / SITE
    write(site / "a.pth", "/src\n")
    write(site / "read-only/file")
    link_the_package(top / "venv", top, relative)
    (site / "read-only").chmod(0o555)
    if IS_ROOT:
        write(site / "a classmates file", "notes")
        give(site / "a classmates file", OTHER)
    before = state_of(site)
    del before["gpulab-rocm.json"]
    install(top / "venv", add_a_package)
    assert {name: entry for name, entry in state_of(site).items() if name in before} == before
    (site / "read-only").chmod(0o755)


@needs_root
@pytest.mark.parametrize("mode", [0o750, 0o2750, 0o2770])
def test_the_group_keeps_its_access_and_gets_the_new_package(top, install, mode):
    path = venv(top / "venv")
    give(path, OWNER.pw_name, CLASS)
    for entry in (path, *path.rglob("*")):
        entry.chmod(mode if entry.is_dir() else mode & 0o660)
    install(path, add_a_package)
    assert {entry.stat().st_gid for entry in path.rglob("*")} == {CLASS}
    assert {stat.S_IMODE(entry.stat().st_mode) for entry in path.rglob("*") if entry.is_dir()} == {mode}
    assert stat.S_IMODE((path / SITE / "new/__init__.py").stat().st_mode) == mode & 0o660


@needs_root
@pytest.mark.parametrize("bits", [5, 7])
def test_an_account_in_an_acl_keeps_its_access_and_gets_the_new_package(top, install, bits):
    path = venv(top / "venv")
    for entry in (path, *path.rglob("*")):
        os.setxattr(entry, ACL, acl((2, bits, GUEST)))
    install(path, add_a_package)
    assert os.getxattr(path / SITE, ACL) == acl((2, bits, GUEST))
    with rights.acting_as(rights.Rights(GUEST, GUEST, ())):
        assert [(path / name).read_text() for name in (f"{SITE}/new/__init__.py", "bin/new")] == ["", "#!/bin/sh\n"]


@needs_root
def test_a_folder_that_the_owner_could_not_remove_afterwards_is_named_first(top, install):
    write(venv(top / "venv") / SITE / "old/__pycache__/a.pyc")
    before = state_of(top)
    with pytest.raises(Refused, match="__pycache__ is another account's"):
        install(top / "venv", add_a_package)
    assert state_of(top) == before


def save_by_renaming(path):
    write(path.with_name("~"), "saved")
    path.with_name("~").rename(path)


SAVINGS = {
    "a new file": ("notes.py", lambda path: write(path, "saved")),
    "in a new folder": ("mine/deep/notes.py", lambda path: write(path, "saved")),
    "in place": ("old/__init__.py", lambda path: write(path, "saved")),
    "by renaming": ("old/__init__.py", save_by_renaming),
    "a .pth file": ("a.pth", lambda path: write(path, "saved")),
}


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("at_the_last_moment", [False, True])
def test_what_the_owner_saves_meanwhile_is_kept(top, install, monkeypatch, saving, at_the_last_moment):
    site, (name, save) = venv(top / "venv") / SITE, SAVINGS[saving]
    write(site / "a.pth")
    give(site, OWNER.pw_name)
    if at_the_last_moment:
        monkeypatch.setattr(python_stage.ctypes, "CDLL", lambda _name: Mock(syncfs=lambda _fd: save(site / name)))
    install(top / "venv", add_a_package, lambda _site: at_the_last_moment or save(site / name))
    assert (site / name).read_text() == "saved"
    assert (site / "new").is_dir()


def test_what_the_owner_deletes_meanwhile_stays_deleted(top, install):
    site = venv(top / "venv") / SITE
    install(top / "venv", add_a_package, lambda _site: shutil.rmtree(site / "old"))
    assert not (site / "old").exists()


def test_a_file_that_both_change_stops_the_install(top, install):
    site = venv(top / "venv") / SITE
    with pytest.raises(Refused, match=r"Someone changed .*old/__init__\.py meanwhile"):
        install(top / "venv", replace_the_package, lambda _site: save_by_renaming(site / "old/__init__.py"))
    assert (site / "old/__init__.py").read_text() == "saved"


def test_a_fifo_in_the_locks_place_is_not_waited_for(top, install):
    os.mkfifo(venv(top / "venv") / ".gpulab-rocm.lock")
    give(top / "venv", OWNER.pw_name)

    def attempt():
        with pytest.raises(OSError, match="No such device"):
            install(top / "venv", add_a_package)

    assert os.waitpid(in_a_child(attempt, seconds=10), 0)[1] == 0


def hosts_in(path):
    return json.loads((path / SITE / "gpulab-rocm.json").read_text()).get("hosts")


def test_the_last_host_to_give_an_environment_up_deletes_it(top, install):
    path = venv(top / "venv", created=True)
    for host in ("one", "two"):
        install(path, add_a_package, host=host)
    assert not install(path, fail, host="two").changed
    assert (remove(path, host="one").changed, hosts_in(path)) == (True, {"two": []})
    assert not remove(path, host="one").changed
    remove(path, host="two")
    assert not path.exists()


def test_the_stage_of_a_killed_run_goes_from_an_environment_that_stays(top):
    path = venv(top / "venv")
    write(path / ".gpulab-rocm~/tmp/netrc", "password")
    give(path, OWNER.pw_name)
    remove(path)
    assert sorted(entry.name for entry in path.iterdir()) == ["bin", "lib", "pyvenv.cfg"]


def with_a_build(site, target):
    shutil.rmtree(site / "torch", ignore_errors=True)
    write(site / "torch/version.py", "__version__ = '2.5.1+rocm6.2'\nhip = '6.2.41133'\n")
    write(site / "torch-2.5.1+rocm6.2.dist-info/RECORD")
    (site / "torch/lib").mkdir()
    (site / "torch/lib/libtorch_hip.so").write_bytes(binaries.elf([target]))


@pytest.fixture
def in_use(top, install):
    """By the host `one`, with a gfx1030."""
    path = venv(top / "venv")
    (path / "bin/python").write_bytes(binaries.elf())
    give(path, OWNER.pw_name)
    install(path, lambda site: with_a_build(site, "gfx1030"), host="one", targets=["gfx1030"])
    return path


def test_a_build_that_lacks_another_hosts_card_is_not_swapped_in(in_use, install):
    before = state_of(in_use)
    with pytest.raises(Refused, match="lacks gfx1030, which other hosts"):
        install(in_use, lambda site: with_a_build(site, "gfx906"), host="two", remove=["torch"])
    assert state_of(in_use) == before


def test_a_plan_that_another_host_has_overtaken_is_made_anew(in_use, install):
    planned = {"installs": [Install(["torch==2.9.1"])], "frameworks": {"torch": ["gfx1030"]}, "seen": "missing"}
    install(in_use, fail, host="two", targets=["gfx1030"], **planned)
    assert hosts_in(in_use) == {"one": ["gfx1030"], "two": ["gfx1030"]}


@needs_root
def test_a_host_that_may_not_write_a_working_environment_is_only_warned(in_use, install):
    in_use.chmod(0o555)
    assert "cannot be told" in install(in_use, fail, host="two").warnings[0]


def test_on_a_busy_host_a_package_is_added_and_none_is_replaced(top, install):
    def upgrade(site):
        (site / "old-1.0.dist-info").rename(site / "old-2.0.dist-info")

    path = venv(top / "venv")
    before = state_of(path)
    with pytest.raises(Deferred, match="replacing old in"):
        install(path, add_a_package, upgrade, holders=["Slurm job 1"])
    assert state_of(path) == before
    install(path, add_a_package, holders=["Slurm job 1"])
    assert (path / SITE / "new").is_dir()


def test_on_a_busy_host_no_environment_is_deleted(top):
    path, changes = venv(top / "venv", created=True), Changes(Host())
    changes.busy_with = lambda: ["Slurm job 1"]
    with pytest.raises(Deferred):
        python_environment.remove(changes, WantedEnvironment(str(path), OWNER.pw_name, "/none", "3.12"))
    assert (path / SITE / "old").is_dir()
