"""rocm_python among others: students who look for the mirror's secrets, and a second host with the same home."""

import base64
import json
import shlex
from types import SimpleNamespace

import pytest

from integration import wheels
from integration.conftest import NAME
from integration.mirrors import LOGIN, TOKEN
from integration.test_busy import end, hold
from lab.control import ansible, install_collection, report
from lab.hardware import Card
from lab.hosts import Lab, Machine, free_port

pytestmark = pytest.mark.python
VENV, STATE = "/shared/student/venv", "/var/lib/gpulab-rocm/state.json"
SECRETS = (LOGIN.partition(":")[2], base64.b64encode(LOGIN.encode()).decode(), TOKEN)
# A package's build runs as the owner, in the middle of the install. This one saves all that it can read.
LOOKS_AROUND = f"""
import glob, os, re, subprocess, time, urllib.request
subprocess.run("cat /proc/[0-9]*/cmdline /proc/[0-9]*/environ $(find {VENV} ~ -type f -size -99k ! -name '*.py*')"
               " >> /tmp/seen 2>/dev/null", shell=True)
for index in set(re.findall(r"--index-url\\0(http[^\\0]*)", open("/tmp/seen", errors="replace").read())):
    with open("/tmp/index", "w") as saved:
        saved.write(index)
    try:
        page = urllib.request.build_opener(urllib.request.ProxyHandler({{}})).open(index + "filelock/").read()
        open("/tmp/seen", "ab").write(page)
    except OSError:
        pass
if os.path.exists("/tmp/linger"):
    open("/tmp/lingering", "w").close()
    time.sleep(60)
"""


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    lab, homes = Lab(f"{NAME}-sharing"), tmp_path_factory.mktemp("homes")
    homes.chmod(0o755)
    try:
        for name in ("one", "two"):
            options = [wheels.UV, f"--volume={homes}:/shared"]
            lab.start(Machine(name, "forky-sdk", [Card("gfx1031")], podman_options=options))
        yield lab
    finally:
        lab.down()


@pytest.fixture(scope="module")
def served(lab, tmp_path_factory):
    folder, host = tmp_path_factory.mktemp("indexes"), lab.hosts["one"]
    bundles = wheels.compile_bundles(host, ("gfx900", "gfx906", "gfx1030", "gfx1031", "gfx1100"))
    indexes = wheels.Indexes(folder, bundles, wheels.python_of(host))
    indexes.pytorchs()
    indexes.amds(devices=["gfx1030", "gfx1031", "gfx1100"])
    indexes.pypis()
    for version in ("1.0", "2.0"):
        indexes.wheel(wheels.PYPI, "moving", version)
    wheels.as_source(indexes.wheel(wheels.PYPI, "curious", "1.0"), LOOKS_AROUND + wheels.BACKEND)
    with wheels.serving(folder) as url:
        yield SimpleNamespace(url=url, login=url.replace("//", f"//{LOGIN}@") + "/private", token=f"{url}/{TOKEN}")


@pytest.fixture(scope="module")
def site(lab, served, tmp_path_factory):
    """The installed collection, under Ansible's default settings."""
    elsewhere = install_collection(tmp_path_factory.mktemp("elsewhere"))

    def run(hosts, *arguments, playbook="site", tags="rocm_python", entry=(), **variables):
        environments = [{"path": VENV, "owner": "student", **dict(entry)}]
        variables = {"rocm_python_environments": environments, "rocm_python_mirror": served.url, **variables}
        command = ("-i", lab.inventory, f"gpulab.rocm.{playbook}", "-e", json.dumps(variables), *arguments)
        return ansible("ansible-playbook", *command, f"--limit={hosts}", f"--tags={tags}", **elsewhere)

    return run


@pytest.fixture
def one(lab):
    host = lab.hosts["one"]
    host.sh(
        "rm -rf /shared/* ~student/.config /tmp/seen /tmp/index /tmp/linger*; install -d -o student /shared/student"
    )
    return host


@pytest.fixture
def two(lab, one):
    return lab.hosts["two"]


def secrets_in(text):
    return [secret for secret in SECRETS if secret in text]


def files_with_secrets(host):
    patterns = " ".join(f"-e {secret}" for secret in SECRETS)
    return host.sh(f"grep -rlsF {patterns} /shared /var/lib/gpulab-rocm /var/log /etc /home /tmp || true").split()


def runs(host):
    """Whether HIP finds code for the host's card in the environment."""
    multiply = "import torch; a = torch.full((8, 8), 1).cuda(0); torch.mm(a, a, a)"
    return host.ssh(shlex.join([f"{VENV}/bin/python", "-Bc", multiply])).returncode == 0


@pytest.mark.parametrize(("secret", "uv"), [("login", False), ("token", False), ("login", True), ("token", True)])
def test_the_owners_code_finds_no_secret_during_the_install(lab, one, served, site, secret, uv):
    if uv:
        one.sh(f"uv venv --offline {VENV}", "student")
    entry = {"packages": ["curious", "trainer"]}
    done = site("one", "-vvv", "--diff", entry=entry, rocm_python_mirror=getattr(served, secret)).ok()
    assert "--index-url" in one.sh("cat /tmp/seen")
    assert files_with_secrets(one) == []
    assert secrets_in(done.output + json.dumps(report(lab))) == []
    assert runs(one)


def test_the_proxy_in_the_owners_settings_is_not_asked_for_the_mirror(one, served, site):
    settings = f"[global]\nproxy = http://127.0.0.1:{free_port()}\nretries = 0\nlog = /shared/student/pip.log\n"
    one.sh("mkdir -p .config/pip; cat > .config/pip/pip.conf", "student", settings)
    wheel = f"{served.url}/private/simple/triton/triton-3.8.0-py3-none-any.whl"
    site("one", entry={"packages": [f"triton @ {wheel}"]}, rocm_python_mirror=served.login).ok()
    assert "Successfully installed triton" in one.sh("cat /shared/student/pip.log")
    assert files_with_secrets(one) == []


def test_a_killed_run_leaves_no_secret_and_no_relay(one, served, site):
    watch = (
        "until test -e /tmp/lingering; do sleep 0.1; done;"
        "for who in nobody student; do runuser -u $who -- python3 -c 'import sys, urllib.request as r;"
        ' print(r.urlopen(sys.argv[1]).status)\' "$(cat /tmp/index)filelock/" 2>/dev/null || echo none; done > /root/asked;'
        "kill -9 $(ps -o ppid= -p $(pgrep -o -u student -f 'pip [i]nstall'))"
    )
    one.sh(f"touch /tmp/linger; setsid -f timeout 300 sh -c {shlex.quote(watch)} </dev/null >/dev/null 2>&1")
    assert site("one", entry={"packages": "curious"}, rocm_python_mirror=served.login).status == 2
    assert files_with_secrets(one) == []
    assert one.sh("cat /root/asked").split() == ["none", "200"]
    ask = "python3 -c 'import sys, urllib.request as r; r.urlopen(sys.argv[1])' $(cat /tmp/index)"
    assert "Connection refused" in one.ssh(ask, "student").stderr
    one.sh("rm /tmp/linger")
    site("one", entry={"packages": "curious"}, rocm_python_mirror=served.login).ok()
    assert (runs(one), "gpulab" in one.sh(f"ls -a {VENV}")) == (True, False)


@pytest.mark.parametrize("state", ["present", "absent"])
def test_the_login_that_an_earlier_releases_killed_run_left_is_removed(one, site, state):
    one.sh(f"uv venv --offline {VENV}; mkdir -p {VENV}/.gpulab-rocm~/tmp", "student")
    one.sh(f"cat > {VENV}/.gpulab-rocm~/tmp/netrc", "student", f"machine lab login ada password {SECRETS[0]}\n")
    site("one", entry={"frameworks": []}, rocm_python_state=state).ok()
    assert files_with_secrets(one) == []


def test_a_token_in_an_earlier_releases_record_is_not_shown_and_is_removed(lab, one, served, site):
    one.sh(f"uv venv --offline {VENV}; uv pip install -p {VENV} --index-url {served.url}/simple torch", "student")
    stored = json.loads(one.sh(f"cat {STATE} || echo '{{\"schema\": 1}}'"))
    one.sh(
        f"install -D -m644 /dev/stdin {STATE}", stdin=json.dumps({**stored, "choices": {"python_mirror": served.token}})
    )
    variables = {"rocm_python_environments": [], "rocm_workloads": [VENV], "rocm_python_mirror": served.token}
    done = site("one", "-vvv", "--diff", tags="rocm_runtime", **variables)
    said = done.output + json.dumps(report(lab)) + one.ssh(f"gpulab-rocm doctor {VENV}", "student").stdout
    assert (secrets_in(said), files_with_secrets(one), "The mirror's path is secret" in said) == ([], [], True)
    site("one", playbook="uninstall", tags="rocm_runtime").ok()


@pytest.mark.parametrize("card", ["gfx1031", "gfx1100"])
def test_two_hosts_at_once_both_get_a_build_and_the_last_to_leave_deletes_it(lab, one, two, site, card):
    lab.swap_cards(two, [Card(card)])
    site("one,two").ok()
    assert (runs(one), runs(two), site("one,two").ok().changed) == (True, True, 0)
    gone = site("one", playbook="uninstall", rocm_python_state="absent").ok()
    assert (runs(two), "stays for the hosts that share it: two" in gone.text) == (True, True)
    site("one,two", playbook="uninstall", rocm_python_state="absent").ok()
    assert one.sh("ls -A /shared/student") == ""


@pytest.mark.parametrize("replace", [False, True])
def test_a_host_that_comes_later_adds_its_card(lab, one, two, site, replace):
    lab.swap_cards(two, [Card("gfx1100")])
    site("one").ok()
    site("two", rocm_python_replace=replace).ok()
    assert (runs(one), runs(two)) == (True, True)


def test_no_package_is_replaced_under_a_job_on_the_other_host(lab, one, two, served, site):
    lab.swap_cards(two, [Card("gfx1031")])
    site("one,two", entry={"packages": "moving==1.0"}).ok()
    newer, pid = {"packages": "moving==2.0"}, hold(two)
    for hosts, reason in (("one,two", f"sleep (pid {pid}) of student on two"), ("one", "is not in this batch")):
        waiting = site(hosts, entry=newer)
        assert (waiting.status, reason in waiting.text) == (2, True), waiting.output
        one.sh(f"ls {VENV}/lib/*/site-packages/moving-1.0.dist-info")
    end(two, pid)
    site("one,two", entry=newer).ok()
    one.sh(f"ls {VENV}/lib/*/site-packages/moving-2.0.dist-info")


def test_a_card_that_no_build_serves_beside_the_others_gets_none_even_with_consent(lab, one, two, site):
    lab.swap_cards(two, [Card("gfx906")])
    site("one").ok()
    refused = site("two", rocm_python_replace=True)
    assert (refused.status, "a path of its own" in refused.text, runs(one)) == (2, True, True)
