"""Whole commands, over real sshd on loopback with pipelining."""

from __future__ import annotations

import functools
import json
import re
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path

from ansible_collections.gpulab.rocm.plugins.module_utils._model.plain import plain

from lab.control import Run, ansible, play
from lab.hardware import Card
from lab.hosts import KEY, Host, Lab
from lab.podman import WORK, run
from unit.fleets import made_up_fleet

from .figures import medians, ratio, show
from .ratios import ad_hoc


def against_the_peer(lab: Lab, host: Host) -> None:
    remote = {"hostname": "127.0.0.1", "port": host.port, "username": "root", "key_filename": str(KEY)}
    (lab.folder / "peer.json").write_text(json.dumps({"InBandConnectionManager": remote}))
    # node-scraper takes host keys from its home folder only.
    (lab.folder / ".ssh").mkdir(exist_ok=True)
    (lab.folder / ".ssh/known_hosts").write_text(run("ssh-keyscan", "-p", str(host.port), "127.0.0.1"))
    # Over ssh it skips its collectors unless it is told the system's family beforehand; 3 is Linux.
    (lab.folder / "system.json").write_text('{"os_family": 3}')
    peer = [
        "env",
        f"HOME={lab.folder}",
        str(WORK / "peer/bin/node-scraper"),
        "--sys-location=REMOTE",
        "--connection-config=peer.json",
        "--system-config=system.json",
        "run-plugins",
        "RocmPlugin",
    ]

    def scrape() -> None:
        done = subprocess.run(peer, cwd=lab.folder, capture_output=True, text=True, check=False)
        if "ROCm version: 6.4.4" not in done.stdout + done.stderr:
            raise RuntimeError(done.stdout + done.stderr)

    # node-scraper gives up at once where there is no /opt/rocm, so it is given the version file that it looks for.
    host.sh("mkdir -p /opt/rocm/.info && echo 6.4.4 > /opt/rocm/.info/version && ln -s /usr/bin /opt/rocm/bin")
    ours, theirs = medians(21, ad_hoc(lab, host, "gpulab.rocm.rocm_facts"), scrape)
    host.sh("rm -r /opt/rocm")
    ratio("ad-hoc rocm_facts against node-scraper's ROCm plugin", ours, theirs, 1)


def tasks_shown(lab: Lab, host: Host) -> None:
    lab.swap_cards(host, [Card("gfx90c")])
    play(lab, "site.yml", f"--limit={host.name}").ok()
    run = play(lab, "site.yml", f"--limit={host.name}", environment={"ANSIBLE_DISPLAY_SKIPPED_HOSTS": "true"}).ok()
    lab.swap_cards(host, [Card("gfx1031")])
    show("converged site.yml on a gfx90c: tasks shown, skipped ones too", len(run.tasks), 16)


def many_hosts(lab: Lab) -> None:
    """Each of five containers answers under ten names."""
    play(lab, "site.yml").ok()
    for host in list(lab.hosts.values()):
        for index in range(1, 10):
            lab.add(Host(f"{host.name}-{index}", host.port, host.variables))
    for playbook in ("gpulab.rocm.doctor", "site.yml"):
        (before, _less), (many, memory), (after, _less) = (
            _watched(functools.partial(play, lab, playbook, f"--limit={limit}")) for limit in ("node?", "all", "node?")
        )
        ratio(f"{playbook}: 50 hosts against 5", many, (before + after) / 2, 10)
        show("  controller MB at 50 hosts, 20 forks (proportional set size)", memory, None)
    uncrowded = _watched(lambda: play(lab, "site.yml", "--forks=5"))[0]
    ratio("  the same with 5 forks, Ansible's default", uncrowded, (before + after) / 2, 10)


def _watched(action: Callable[[], Run]) -> tuple[float, float]:
    samples, done = [0], threading.Event()

    def sample() -> None:
        while not done.wait(1):
            script = "for p in $(pgrep -f bin/ansible-playboo[k]); do cat /proc/$p/smaps_rollup; done"
            listing = subprocess.run(script, shell=True, capture_output=True, text=True, check=False).stdout
            samples.append(sum(map(int, re.findall(r"^Pss: +([0-9]+)", listing, re.MULTILINE))))

    threading.Thread(target=sample, daemon=True).start()
    started = time.perf_counter()
    action().ok()
    done.set()
    return time.perf_counter() - started, max(samples) / 1024


def large_report() -> None:
    """The report task alone, in a play whose hosts already have their facts, with a last report to read."""
    clock = {"debug": {"msg": "clock {{ now().timestamp() }}"}, "run_once": True}
    load = {"set_fact": {"rocm": "{{ lookup('file', kind) | from_json }}", "cacheable": True}}
    seconds = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        kinds = made_up_fleet(folder, 6)
        for index, entry in enumerate(kinds):
            (folder / f"{index}.json").write_text(json.dumps(plain(entry.rocm)))
        report = {"gpulab.rocm.fleet_report": {"dest": name + "/{{ ansible_play_hosts | length }}"}, "run_once": True}
        tasks = [load, report, clock, report, clock]
        (folder / "play.yml").write_text(json.dumps([{"hosts": "all", "gather_facts": False, "tasks": tasks}]))
        for size in (1000, 100):
            (folder / "hosts").write_text(
                "".join(f"n{index} kind={folder}/{index % len(kinds)}.json\n" for index in range(size))
            )
            output = ansible("ansible-playbook", "-i", folder / "hosts", folder / "play.yml").ok().output
            before, after = map(float, re.findall(r"clock ([0-9.]+)", output))
            seconds.append(after - before)
    ratio("the report: 1,000 hosts against 100", seconds[0], seconds[1], 11)
