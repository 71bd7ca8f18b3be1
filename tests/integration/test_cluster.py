"""Real Slurm, podman and udev are the judges of what a job, a container and a group get."""

import json
import re
import shlex
from contextlib import contextmanager

import pytest

from integration.conftest import NAME
from integration.odd_values import ODD_VALUES, listed
from integration.recipes import printed
from lab.control import facts, finding_ids, module, play, role
from lab.dispatch import attempt, blas
from lab.hardware import Card
from lab.hosts import Lab, Machine
from lab.incidents import FAILED_RESET, PAGE_FAULT, RECOVERED_RESET, plant

pytestmark = pytest.mark.places

V = "HSA_OVERRIDE_GFX_VERSION"
NESTING = ["--cap-add=SYS_ADMIN,NET_ADMIN,MKNOD", "--cgroupns=private", "--security-opt=apparmor=unconfined"]
# Slurm and podman take only character devices. The simulated driver goes by their names.
REAL_NODES = "for d in /dev/kfd /dev/dri/*; do rm $d; mknod -m 660 $d c 1 3; chgrp {group} $d; done"
SLURM_CONF = """ClusterName=lab
SlurmctldHost=node(127.0.0.1)
SlurmUser=root
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
StateSaveLocation=/var/spool/slurmctld
SlurmdSpoolDir=/var/spool/slurmd
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
MpiDefault=none
SlurmdParameters=config_overrides
ReturnToService=2
GresTypes=gpu
PartitionName=gpu Nodes=node Default=YES State=UP
NodeName=node NodeAddr=127.0.0.1 CPUs=2 {settings}
"""
PROLOG = "/etc/gpulab-rocm/slurm-task-prolog"
BLAS = "python3 /lab/guest/blas.py sgemm saxpy"
OWN_PROGRAM = """#include <hip/hip_runtime.h>
__global__ void own() {}
int main() { own<<<1, 1>>>(); return hipGetLastError() || hipDeviceSynchronize(); }
"""
MACH = {"gfx1030": 0x36, "gfx1100": 0x41}


@pytest.fixture(scope="module")
def lab():
    lab = Lab(f"{NAME}-cluster")
    try:
        host = lab.start(Machine("node", "forky-cluster", [Card("gfx1031")], podman_options=NESTING))
        host.sh("mount -t cgroup2 none /sys/fs/cgroup; echo CgroupPlugin=disabled > /etc/slurm/cgroup.conf")
        yield lab
    finally:
        lab.down()


@pytest.fixture
def plug(lab):
    def plug_in(*cards, group="render"):
        host = lab.hosts["node"]
        lab.swap_cards(host, [Card(each) for each in cards])
        host.sh(REAL_NODES.format(group=group))
        return host

    yield plug_in
    lab.hosts["node"].sh(": > /etc/slurm/slurm.conf; rm -f /etc/slurm/gres.conf")
    play(lab, "gpulab.rocm.uninstall", "--tags=rocm_runtime").ok()
    lab.hosts["node"].sh("rm /etc/slurm/slurm.conf")


def reached(found):
    return {(each.device, each.mach) for each in found.dispatches} if found.saxpy and found.gemm else None


def job(host, command, variables=""):
    """From a student who has none of the node's variables, as on a login node."""
    as_a_student = f"runuser -u student -- env -i PATH=/usr/bin KFDSIM_LOG=- {variables} sh -c {shlex.quote(command)}"
    return attempt(host, f"rm -rf /var/spool/slurm*; cd /tmp; unshare --net /lab/guest/slurm {as_a_student} </dev/null")


def fix_of(lab, finding):
    return next(each["fix"] for each in facts(lab)["findings"] if each["id"] == finding)


def follow_the_findings(lab, host):
    fix = fix_of(lab, "slurm_gres_missing")
    host.sh("cat > /etc/slurm/gres.conf", stdin="\n".join([*re.findall("`(.*?)`", fix), ""]))
    host.sh(
        "cat > /etc/slurm/slurm.conf", stdin=SLURM_CONF.format(settings=re.search(r"Gres=\S+ Features=\S+", fix)[0])
    )
    return re.search("`(.*?)`", fix_of(lab, "slurm_prolog_missing"))[1]


def test_a_job_gets_the_override_once_the_findings_line_is_added(lab, plug):
    host, right = plug("gfx1031"), {("gfx1031", MACH["gfx1030"])}
    play(lab, "site.yml", "--skip-tags=rocm_smoke_test", rocm_runtime_users="student").ok()
    assert host.sh(f"printenv {V}") == "10.3.0\n"
    line = follow_the_findings(lab, host)
    assert (finding_ids(lab), reached(job(host, f"srun --gres=gpu:1 {BLAS}"))) == (["slurm_prolog_missing"], None)

    host.sh(f"echo {line} >> /etc/slurm/slurm.conf")
    assert finding_ids(lab) == []
    for variables in ("", f"{V}=11.0.0", f"{V}_1=9.0.0"):
        assert reached(job(host, f"srun --gres=gpu:1 {BLAS}", variables)) == right
    batch = f"sbatch --quiet --wait --gres=gpu:1 --output=out --wrap='{BLAS}'; cat out"
    assert reached(job(host, batch, f"{V}=11.0.0")) == right
    assert role(lab, "rocm_runtime", rocm_runtime_users="student").ok().changed == 0

    gone = play(lab, "gpulab.rocm.uninstall", "--tags=rocm_runtime").ok()
    assert (f"{PROLOG} stays" in gone.text, job(host, "srun echo started").output.split()) == (True, ["started"])
    host.sh("sed -i /TaskProlog/d /etc/slurm/slurm.conf")
    play(lab, "gpulab.rocm.uninstall", "--tags=rocm_runtime").ok()
    assert host.sh("find /etc /usr/local -name '*gpulab*'") == ""


def test_a_job_of_an_account_that_the_override_is_held_back_for(lab, plug):
    host, own = plug("gfx1031"), {("gfx1031", 0x37)}
    host.sh("cat > own.hip; hipcc --offload-arch=gfx1031 own.hip -o own", "student", stdin=OWN_PROGRAM)
    role(lab, "rocm_runtime", rocm_runtime_users="student").ok()
    host.sh(f"echo {follow_the_findings(lab, host)} >> /etc/slurm/slurm.conf")
    try:
        found = job(host, "srun --gres=gpu:1 /home/student/own", f"{V}=10.3.0")
        assert {(each.device, each.mach) for each in found.dispatches} == own, found.output
        through_run = job(host, f"srun --gres=gpu:1 /usr/local/bin/gpulab-rocm run {BLAS}")
        assert reached(through_run) == {("gfx1031", MACH["gfx1030"])}
    finally:
        host.sh("rm own", "student")
    role(lab, "rocm_runtime", rocm_runtime_users="student").ok()
    build = "hipcc --offload-arch=gfx1031 /home/student/own.hip -o /tmp/own && /tmp/own"
    found = job(host, f"srun --gres=gpu:1 sh -c '{build}'")
    host.sh("rm -f /tmp/own")
    assert {each.mach for each in found.dispatches} == {MACH["gfx1030"]}, found.output


def test_each_job_of_a_node_with_unlike_gpus_beside_an_integrated_one(lab, plug):
    """Slurm's numbers are not ROCm's here: it is not told of the first GPU, and counts in the order of `Gres=`."""
    host = plug("gfx1036", "gfx1100", "gfx1031")
    play(lab, "site.yml", "--skip-tags=rocm_smoke_test", rocm_runtime_users="student").ok()
    follow_the_findings(lab, host)
    host.sh(
        "printf '#!/bin/sh\\necho export THEIRS=1\\n' > /srv/prolog; chmod +x /srv/prolog; "
        "echo TaskProlog=/srv/prolog >> /etc/slurm/slurm.conf"
    )
    host.sh(f"echo {re.search('`(.*?)`', fix_of(lab, 'slurm_prolog_missing'))[1]} >> /srv/prolog")
    assert finding_ids(lab) == []
    expected = {"gfx1100": {("gfx1100", MACH["gfx1100"])}, "gfx1031": {("gfx1031", MACH["gfx1030"])}}
    for gres in ("gpu:gfx1100:1,gpu:gfx1031:1", "gpu:gfx1031:1,gpu:gfx1100:1"):
        host.sh(f"sed -i 's/ Gres=[^ ]*/ Gres={gres}/' /etc/slurm/slurm.conf")
        for gfx, wrong in (("gfx1100", "10.3.0"), ("gfx1031", "11.0.0")):
            assert reached(job(host, f"srun --gres=gpu:{gfx}:1 {BLAS}", f"{V}={wrong}")) == expected[gfx]
    asking_for = {gfx: job(host, f"srun --gres=gpu:1 --constraint={gfx} true").status for gfx in (*expected, "gfx906")}
    assert asking_for == {"gfx1100": 0, "gfx1031": 0, "gfx906": 1}
    assert reached(job(host, f"srun --gres=gpu:gfx1031:1 bash -lc '{BLAS}'")) == expected["gfx1031"]
    for script in (BLAS, f"srun {BLAS}"):
        batch = f"sbatch --quiet --wait --gres=gpu:gfx1031:1 --output=out --wrap='{script}'; cat out"
        assert reached(job(host, batch, f"{V}_3=11.0.0")) == expected["gfx1031"]
    both = [reached(job(host, f"srun --gres=gpu:2 env HIP_VISIBLE_DEVICES={each} {BLAS}")) for each in (0, 1)]
    assert both == [expected["gfx1031"], expected["gfx1100"]]


SKELETON = """
mkdir -p /srv/root/usr /srv/root/etc /srv/root/lab; install -d -m 1777 /srv/root/tmp
cp /etc/ld.so.cache /etc/ld.so.preload /srv/root/etc; cp -a /etc/alternatives /srv/root/etc
for name in bin lib lib64; do ln -sfn usr/$name /srv/root/$name; done
"""
PODMAN = (
    "podman --storage-driver=vfs --cgroup-manager=cgroupfs run --rm --network=none --pids-limit=0 --cgroups=disabled "
    "--user=1234 -v /usr:/usr:ro -v /lab:/lab:ro -v /sys:/sys:ro -e KFDSIM_LOG=-"
)


def container(host, options):
    return reached(attempt(host, f"{PODMAN} {options} --rootfs /srv/root {BLAS}"))


def test_a_container_that_is_given_only_the_cdi_device(lab, plug):
    host, right = plug("gfx1031"), {("gfx1031", MACH["gfx1030"])}
    host.sh("sh -e", stdin=f"{SKELETON}mkdir -p /etc/cdi; echo 'cdiVersion: 0.5.0' > /etc/cdi/amd.txt")
    role(lab, "rocm_runtime").ok()
    assert json.loads(host.sh("cat /etc/cdi/gpulab-rocm.json"))["cdiVersion"] == "0.7.0"
    for device in ("0", "all", f"0 -e {V}=11.0.0", f"0-plain -e {V}=10.3.0"):
        assert container(host, f"--device gpulab.rocm/gpu={device}") == right, device
    assert container(host, "--device gpulab.rocm/gpu=all-plain") is None

    plug("gfx1036", "gfx1100", "gfx1031")
    role(lab, "rocm_runtime").ok()
    assert container(host, "--device gpulab.rocm/gpu=0") == {("gfx1100", MACH["gfx1100"])}
    assert container(host, "--device gpulab.rocm/gpu=1") == right
    assert container(host, "--device gpulab.rocm/gpu=all -e HIP_VISIBLE_DEVICES=1") == right
    assert container(host, "--device gpulab.rocm/gpu=all -e HIP_VISIBLE_DEVICES=0") == {("gfx1100", MACH["gfx1100"])}
    for first, second in (("0", "1"), ("1", "0"), ("0-plain", "1"), ("1", "all")):
        devices = f"--device gpulab.rocm/gpu={first} --device gpulab.rocm/gpu={second}"
        both = attempt(host, f"{PODMAN} {devices} --rootfs /srv/root {BLAS}")
        assert (both.dispatches, "ask-for-gpu=all" in both.output) == ([], True), both.output
    plug("gfx1031", "gfx1032")
    role(lab, "rocm_runtime").ok()
    alike = "--device gpulab.rocm/gpu=0 --device gpulab.rocm/gpu=1 -e HIP_VISIBLE_DEVICES=1"
    assert container(host, alike) == {("gfx1032", MACH["gfx1030"])}
    role(lab, "rocm_runtime", rocm_runtime_cdi=False).ok()
    assert host.sh("ls /etc/cdi") == "amd.txt\n"


def test_the_inventorys_variables_in_a_job_and_a_container_on_a_host_with_no_override(lab, plug):
    host, preload = plug("gfx1030"), {"LD_PRELOAD": "libstdc++.so.6"}
    host.sh("sh -e", stdin=SKELETON)
    role(lab, "rocm_runtime", rocm_runtime_variables={**ODD_VALUES, **preload, "GONE": None}).ok()
    host.sh(f"echo {follow_the_findings(lab, host)} >> /etc/slurm/slurm.conf")

    def ours(text):
        return {name: value for name, value in listed(text).items() if name in (*ODD_VALUES, *preload, "GONE")}

    def in_a_job(variables):
        job(host, "srun --gres=gpu:1 sh -c 'env -0 > /home/student/seen'", variables)
        return ours(host.sh("cat seen; rm seen", "student"))

    assert in_a_job("GONE=1") == {**ODD_VALUES, **preload}
    own = {"SWITCH": "1", "LD_PRELOAD": "libz.so.1:libstdc++.so.6"}
    assert in_a_job("SWITCH=1 LD_PRELOAD=libz.so.1") == {**ODD_VALUES, **own}
    for device, expected in (("0", ODD_VALUES), ("0-plain", {})):
        assert ours(host.sh(f"{PODMAN} --device gpulab.rocm/gpu={device} --rootfs /srv/root env -0")) == expected
    assert facts(lab)["gpus"][0]["container"]["environment"] == ODD_VALUES


def commands_of_udev(lab, host):
    """What udev would run for each device, given a sysfs that says what the devices are."""
    sysfs, card = lab.folder / "node", "devices/pci0000:00/0000:03:00.0"
    devices = {
        "devices/virtual/kfd/kfd": ("class/kfd", "kfd"),
        f"{card}/drm/renderD128": ("class/drm", "dri/renderD128"),
    }
    for path, (subsystem, name) in {**devices, card: ("bus/pci", "")}.items():
        (sysfs / subsystem).mkdir(exist_ok=True)
        (sysfs / path / "uevent").write_text(f"MAJOR=1\nMINOR=3\nDEVNAME={name}\n" if name else "")
        (sysfs / path / "subsystem").symlink_to(f"/sys/{subsystem}")
    tested = "; ".join(f"SYSTEMD_DEVICE_VERIFY_SYSFS=0 udevadm test --action=add /sys/{each}" for each in devices)
    return re.findall(
        r"RUN\{program\} *: *(.*admit.*)", host.sh(f"udevadm verify >/dev/null && {{ {tested}; }} 2>/dev/null")
    )


def test_a_listed_group_at_once_and_after_the_devices_are_made_anew(lab, plug):
    host = plug("gfx1031", group="video")
    host.sh("groupadd class; groupadd staff2; useradd -m -p '*' -G class ada; useradd -m -p '*' -G staff2 bo")

    def who_dispatches():
        return [name for name in ("ada", "bo", "student") if blas(host, "saxpy", name, "gpulab-rocm run").saxpy]

    assert role(lab, "rocm_runtime", "--check", rocm_runtime_groups="class").ok().changed == 1
    assert facts(lab, groups=["class"])["groups"][0]["denied"] == ["/dev/kfd", "/dev/dri/renderD128"]
    role(lab, "rocm_runtime", rocm_runtime_groups="class").ok()
    assert (who_dispatches(), host.sh("stat -c '%U:%G %a' /dev/kfd")) == (["ada"], "root:video 660\n")
    judged = facts(lab, users=["ada", "bo"], groups=["class"])
    assert [each["subject"] for each in judged["findings"] if each["severity"] != "info"] == ["bo"]
    assert role(lab, "rocm_runtime", rocm_runtime_groups="class").ok().changed == 0

    host.sh("usermod -aG video ada")
    role(lab, "rocm_runtime", rocm_runtime_users="ada,student").ok()
    role(lab, "rocm_runtime", rocm_runtime_groups="staff2").ok()
    assert who_dispatches() == ["ada", "bo", "student"]
    role(lab, "rocm_runtime", rocm_runtime_groups="class,staff2", rocm_runtime_exclusive=True).ok()
    assert (who_dispatches(), host.sh("getent group video").split(":")[-1]) == (["ada", "bo"], "ada\n")
    host.sh("gpasswd --delete ada video")

    commands = commands_of_udev(lab, host)
    host.sh(REAL_NODES.format(group="video"))
    assert (len(commands), who_dispatches()) == (2, [])
    host.sh("; ".join(commands))
    assert who_dispatches() == ["ada", "bo"]

    role(lab, "rocm_runtime", rocm_runtime_groups="staff2", rocm_runtime_exclusive=True).ok()
    assert who_dispatches() == ["bo"]
    host.sh("touch /etc/slurm/slurm.conf")
    play(lab, "gpulab.rocm.uninstall", "--tags=rocm_runtime").ok()
    assert host.sh("ls -l /dev/kfd").startswith("crw-rw---- 1 root video")
    assert host.sh("find /etc -name '*gpulab*'") == ""


@contextmanager
def a_cluster(host, launcher=""):
    """It runs meanwhile, with a command that waits. `launcher` starts that command."""
    waits = "sh -c 'touch /tmp/begun; until test -e /tmp/ended; do sleep 0.2; done'"
    cluster = f"unshare --net /lab/guest/slurm {launcher} {waits}"
    host.sh(f"cd /tmp; rm -rf begun ended /var/spool/slurm*; ({cluster}; touch over) </dev/null >log 2>&1 &")
    try:
        host.sh("cd /tmp; until test -e begun -o -e over; do sleep 0.2; done")
        yield
    finally:
        host.sh("cd /tmp; touch ended; until rm over; do sleep 0.2; done")


@pytest.mark.parametrize("command", ["srun", "salloc"])
def test_a_slurm_job_makes_the_host_busy(lab, plug, command):
    """The job uses no GPU, and under salloc it has no step. The module runs in the cluster's network."""
    host = plug("gfx1031")
    host.sh("cat > /etc/slurm/slurm.conf", stdin=SLURM_CONF.replace(" {settings}", ""))
    host.sh(
        """printf '#!/bin/sh\\nexec nsenter --net --target $(pgrep -x slurmd) python3 "$@"\\n' > /in; chmod +x /in"""
    )
    with a_cluster(host, f"runuser -u student -- {command}"):
        result = module(lab, "require_idle", "-e", "ansible_python_interpreter=/in", step="it")
    assert result["deferred"]["holders"] == ["Slurm job 1 of student"]
    assert not module(lab, "require_idle", step="it")["failed"]


HEALTH_CHECK = "/usr/local/sbin/gpu-health"
# The check that is under way may have begun before the log was planted, so two more have to end.
TWO_CHECKS = """before=$(wc -l < /tmp/checks)
for _try in $(seq 300); do [ $(wc -l < /tmp/checks) -lt $((before + 2)) ] || exec sinfo --noheader --format='%T %E'; sleep 0.2; done
"""


def test_the_manuals_health_check_drains_a_node_for_an_error_alone(lab, plug):
    """slurmd runs the script as printed, through one that counts the runs. Only the interval is shorter."""
    host = plug("gfx1030")
    role(lab, "rocm_runtime").ok()
    host.sh(f"cat > {HEALTH_CHECK}; chmod 755 {HEALTH_CHECK}; : > /tmp/checks", stdin=printed("sh"))
    host.sh("cat > /counted; chmod 755 /counted", stdin=f"#!/bin/sh\n{HEALTH_CHECK}\necho >> /tmp/checks\n")
    lines = printed("ini").replace(f"={HEALTH_CHECK}\n", "=/counted\n").replace("=300", "=2")
    host.sh("cat > /etc/slurm/slurm.conf", stdin=SLURM_CONF.replace(" {settings}", "") + lines)

    def node_after(log, *commands):
        plant(host, log)
        script = "\n".join([*commands, TWO_CHECKS])
        return host.sh("nsenter --net --target $(pgrep -x slurmctld | head -n 1) sh -e", stdin=script).strip()

    with a_cluster(host):
        assert node_after(PAGE_FAULT) == "idle none"
        assert node_after(RECOVERED_RESET) == "idle none"
        assert host.ssh("gpulab-rocm status").returncode == 1
        drained = node_after(FAILED_RESET)
        assert drained == "drained gpulab-rocm: Blocked: gpu_not_recovered on 0000:03:00.0"
        assert node_after([]) == drained
        own = "scontrol update NodeName=node State=DRAIN Reason='new fan on Monday'"
        assert node_after(FAILED_RESET, own) == "drained new fan on Monday"
        assert node_after([], "sleep 3; scontrol update NodeName=node State=RESUME") == "idle none"
    host.sh("rm /dev/kmsg")
