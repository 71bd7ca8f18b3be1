"""What apt is told of g++ and the like, and what is said of a host that has no package lists."""

import pytest
from ansible_collections.gpulab.rocm.plugins.module_utils._advice.sdk.candidates import Candidate
from ansible_collections.gpulab.rocm.plugins.module_utils._change.sdk import download, general_packages, packages
from ansible_collections.gpulab.rocm.plugins.module_utils._formats.errors import Refused

from unit.stand_ins import calls, tool

KEEP = general_packages.KEEP_FILE.lstrip("/")


@pytest.fixture
def host(machine):
    """Someone has marked libquadmath0, and libatomic1 came with another package."""
    machine.package("libquadmath0", "14").package("libatomic1", "14")
    return tool(tool(machine, "apt-get"), "apt-mark", 'case "$*" in *showmanual*libquadmath0*) echo libquadmath0; esac')


def begin(machine, *installing, owner="sdk", prerequisites=(), check_mode=False):
    return packages.begin(machine.changes(check_mode), owner, "apt", [], installing, prerequisites)


def marked(machine, owner="sdk"):
    packages.finish(machine.changes(), owner)
    return [name for call in calls(machine) if call.startswith("apt-mark auto") for name in call.split()[2:]]


def test_what_we_ask_for_is_marked_automatic_and_kept_and_what_someone_marked_is_left(host):
    begin(host, "hipcc", "g++", prerequisites=["libatomic1", "libquadmath0"])
    assert marked(host.package("hipcc", "5.7").package("g++", "14")) == ["g++", "libatomic1"]
    assert host.snapshot()[KEEP].decode().splitlines()[1:] == [
        'APT::NeverAutoRemove:: "^g[+][+]$";',
        'APT::NeverAutoRemove:: "^libatomic1$";',
    ]


def test_a_later_mark_by_hand_is_never_undone(host):
    begin(host, "g++")
    assert marked(host.package("g++", "14")) == ["g++"]
    begin(host, "hipcc")
    assert marked(host.package("hipcc", "5.7")) == []


@pytest.mark.parametrize(
    ("asked", "there", "expected"),
    [
        (["hipcc", "g++"], {"hipcc": "installed", "g++": "installed"}, ["g++"]),
        (["hipcc", "g++"], {"g++": "unpacked"}, ["g++"]),
        (["hipcc", "g++"], {"g++": "installed"}, []),
        (["g++"], {"g++": "installed"}, []),
    ],
    ids=["it had ended", "it was cut short", "it never ran", "that cannot be told"],
)
def test_after_a_killed_run_only_what_it_installed_is_marked(host, asked, there, expected):
    begin(host, *asked)
    for name, status in there.items():
        host.package(name, "1", status)
    begin(host)
    assert marked(host) == expected


def test_each_role_lets_go_of_its_own(host):
    begin(host, "g++")
    begin(host, "amdgpu-dkms", owner="driver", prerequisites=["libstdc++-12-dev"])
    general_packages.let_go(host.changes(), "sdk")
    assert host.snapshot()[KEEP].decode().splitlines()[1:] == ['APT::NeverAutoRemove:: "^libstdc[+][+]-12-dev$";']
    general_packages.let_go(host.changes(), "driver")
    assert (KEEP in host.snapshot(), host.facts().record.general_packages) == (False, {})


def test_check_mode_shows_the_rule_and_writes_nothing(host):
    before = host.snapshot()
    assert "keeps g++ from" in begin(host, "g++", check_mode=True)["diff"][-1]["prepared"]
    assert host.snapshot() == before


def test_absent_has_work_where_only_a_general_package_is_ours(machine):
    made = machine.record(general_packages={"sdk": ["g++"]}).plan("sdk", rocm_sdk_state="absent")["packages"]
    assert (made["work"], made["lets_go"], made["remove"]) == (True, True, [])


def test_a_record_cannot_put_other_settings_into_apts_configuration(host):
    with pytest.raises(Refused, match="a list of packages"):
        begin(host.record(general_packages={"sdk": ['x"; DPkg::Pre-Invoke:: "id']}), "g++")


def fetch(machine, manager, check_mode=True):
    request = download.Download(manager, [Candidate("ROCm", ["hipcc"])])
    return download.fetch(machine.changes(check_mode), request, None)["notes"][0]


def with_apt(machine, *fetched):
    lists = "".join(f"echo http://mirror/{name} /var/lib/apt/lists/{name}_Packages;" for name in ("main", "updates"))
    tool(tool(machine, "apt-cache"), "apt-get", f'case "$*" in *indextargets*) {lists} ;; *) exit 100; esac')
    return machine.files("/var/lib/apt/lists", {f"{name}_Packages.lz4": "" for name in fetched})


@pytest.mark.parametrize(
    ("fetched", "said"),
    [
        ([], "since apt has no package lists on this host yet. A real run fetches them."),
        (["updates"], "since apt has no package lists on this host yet for some of its sources."),
        (["main", "updates"], "the repository lacks hipcc. It offers none of its packages."),
    ],
)
def test_check_mode_blames_the_repository_only_if_there_are_lists(machine, fetched, said):
    assert said in fetch(with_apt(machine, *fetched), "apt")


@pytest.mark.parametrize("manager", ["dnf", "zypper", "pacman"])
def test_the_same_is_said_of_the_other_managers(machine, manager):
    assert f"{manager} has no package lists on this host yet." in fetch(tool(machine, manager, "exit 1"), manager)


def test_a_real_run_on_arch_says_how_to_get_them(machine):
    with pytest.raises(Refused, match=r"no package lists on this host yet\. Run `pacman -Syu`"):
        fetch(tool(machine, "pacman", "exit 1"), "pacman", check_mode=False)
