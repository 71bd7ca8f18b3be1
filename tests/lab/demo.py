"""Starts three bare hosts, shows what is wrong with them, fixes them, tries a student's program, and cleans up."""

from __future__ import annotations

import shutil
import signal
import subprocess
import sys
import time

from .hosts import Host, Lab
from .machines import MIXED_LAB
from .podman import PROJECT, WORK, LabError
from .progress import progress

_NEEDED_BYTES = 16 << 30
_SIMULATED = (
    "The GPUs here are SIMULATED. Debian's packages, the compiler, the runtime and rocBLAS are real.\n"
    "An interpreter executes the RX 6700 XT's kernels on the CPU, so that host must reach `correct`. Its GFLOP/s are the\n"
    "interpreter's. It knows the RDNA2 instruction set alone, so the kernels of gfx803 and gfx90c are dispatched and\n"
    "never executed: those hosts stay `launched`, and are asked for no more."
)


def play(lab: Lab, title: str, *arguments: str) -> None:
    """Ansible prints nothing while a package manager works, so the disk's growth is shown meanwhile."""
    used = shutil.disk_usage("/var/lib").used
    command = ["ansible-playbook", "-i", str(lab.inventory), "-e", "rocm_report_dir=rocm-report", *arguments]
    environment = ["env", "ANSIBLE_DISPLAY_OK_HOSTS=false"]
    with progress(title, lambda: f"({(shutil.disk_usage('/var/lib').used - used) / 1e9:.1f} GB written)"):
        if subprocess.run([*environment, *command], cwd=PROJECT, stdin=subprocess.DEVNULL, check=False).returncode:
            raise LabError(f"{' '.join(command)} failed; its output is above.")


def type_as_student(host: Host, command: str, expected_status: int) -> None:
    print(f"\nstudent@{host.name}$ {command}", flush=True)
    done = host.ssh(f"{command} 2>&1", "student")
    print(done.stdout, end="", flush=True)
    if done.returncode != expected_status:
        raise LabError(f"{command} ended with status {done.returncode}, not {expected_status}.")


def catch_a_silent_fallback(host: Host) -> None:
    """A variable that was meant for a machine with two cards hides this one's only card."""
    host.sh("cp /lab/guest/programs/fall_back.py train.py", "student")
    with progress("A student's program seems to work. Does it use the GPU?"):
        type_as_student(host, "HIP_VISIBLE_DEVICES=1 python3 train.py", 0)
        type_as_student(host, "HIP_VISIBLE_DEVICES=1 gpulab-rocm try python3 train.py", 1)
        type_as_student(host, "gpulab-rocm try python3 train.py", 0)


def main() -> None:
    started, lab = time.monotonic(), Lab("demo")
    signal.signal(signal.SIGTERM, lambda *_arguments: sys.exit(1))
    print(_SIMULATED, flush=True)
    if shutil.disk_usage("/var/lib").free < _NEEDED_BYTES:
        raise LabError(f"The demo needs {_NEEDED_BYTES >> 30} GB of free disk under /var/lib.")
    WORK.mkdir(exist_ok=True)
    try:
        for machine in MIXED_LAB:
            with progress(f"Starting {machine.name}: Debian {machine.image} with a simulated {machine.cards[0].gfx}"):
                lab.start(machine)
        play(lab, "What doctor finds on the bare hosts", "gpulab.rocm.doctor")
        play(lab, "Installing the SDK alone (about 1.2 GB of downloads)", "site.yml", "--tags", "rocm_sdk")
        play(lab, "Running all of site.yml", "site.yml")
        catch_a_silent_fallback(lab.hosts["rx6700xt"])
    finally:
        with progress("Removing the hosts (`make clean` also removes their images)"):
            lab.down()
    print(f"Done in {(time.monotonic() - started) / 60:.1f} minutes.\n{_SIMULATED}")


if __name__ == "__main__":
    try:
        main()
    except LabError as error:
        sys.exit(f"The demo stopped: {error}")
