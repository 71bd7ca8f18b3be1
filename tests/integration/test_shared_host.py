"""A host on which a student has an account, and on which runs get killed."""

import hashlib
import subprocess

import pytest

from lab.control import module, play, report, tensile_path
from lab.hardware import Card


def test_a_student_gets_no_secret_and_holds_up_no_run(lab, start):
    host = start(
        "forky-sdk", "gfx1031", setup="umask 077; echo TOKEN=s3cr3t > /etc/token; install -d -m755 /var/lib/gpulab-rocm"
    )
    host.sh("ln -sf /etc/token .profile; echo 'export HSA_XNACK=$TOKEN' > .bashrc", "student")
    for folder in ("/etc", "/var/lib", "/var/lib/gpulab-rocm", tensile_path(lab)):
        host.sh(f"setsid -f flock {folder} sleep 500 </dev/null >/dev/null 2>&1", "student")
    host.sh("echo 'setsid -f sleep 777' > /etc/profile.d/lingering.sh")
    run = play(lab, "site.yml", rocm_runtime_users="student").ok()
    assert (len(host.sh("pgrep flock").split()), host.ssh("pgrep -f '^sleep 777'").stdout) == (4, "")
    assert "s3cr3t" not in run.output + "".join(path.read_text() for path in (lab.folder / "report").iterdir())

    host.sh("mkdir -p /srv/venv/bin; printf '#!/bin/sh\\necho verdict error $(id -un)' > /srv/venv/bin/python")
    host.sh("chown -R daemon:student /srv/venv; chmod -R 775 /srv/venv")
    assert module(lab, "smoke_test", pytorch=["/srv/venv"])["pytorch"][0]["diagnosis"] == "needs_user"


@pytest.mark.slow
def test_a_login_that_never_ends_is_killed_with_all_that_it_started(lab, start):
    host = start("trixie", "gfx1030")
    host.sh("echo 'sleep 777' > .profile", "student")
    assert "A login as student failed" in module(lab, "smoke_test", user="student")["msg"]
    assert host.ssh("pgrep -u student -f 'sleep 777|bash'").stdout == ""


def test_uninstall_after_sigkill_and_on_a_damaged_record(lab, start):
    host = start("forky-sdk", "gfx906")
    path, pack = tensile_path(lab), lab.folder / "gfx906.tar"
    with pack.open("wb") as stream:
        subprocess.run(host.ssh_command(f"cd {path} && tar -c *gfx906* *_fallback.dat"), stdout=stream, check=True)
    watch = "until ls /var/tmp/gpulab-rocm-*/*.dat; do :; done; pkill -KILL -fx /usr/bin/python3"
    host.sh(f"rm {path}/*gfx906*; setsid -f sh -c '{watch}' </dev/null >/dev/null 2>&1")
    packs = [{"gfx": 906, "src": str(pack), "checksum": hashlib.sha256(pack.read_bytes()).hexdigest()}]
    assert play(lab, "site.yml", "--tags=rocm_tensile", rocm_tensile_packs=packs).status == 2
    host.sh("ls /var/tmp/gpulab-rocm-*; mkdir -p /var/lib/gpulab-rocm; touch /etc/.environment.gpulab-rocm~")

    host.sh("""echo '{"schema": 1, "holds": []}' > /var/lib/gpulab-rocm/state.json""")
    refused = play(lab, "gpulab.rocm.uninstall")
    assert (refused.status, refused.changed, "move it away" in refused.text) == (2, 0, True)
    host.sh("rm /var/lib/gpulab-rocm/state.json")
    play(lab, "gpulab.rocm.uninstall").ok()
    assert host.sh("find /etc /usr /var -name '*gpulab*'") == ""


def test_no_false_success(lab, start):
    host = start("forky-sdk", "gfx1031")
    run = play(lab, "site.yml", "--tags=rocm_tensile,rocm_runtime", rocm_runtime_users="nobody-here")
    assert (run.status, run.changed, "no account nobody-here" in run.text) == (2, 0, True)
    assert (
        play(lab, "site.yml", "--skip-tags=rocm_runtime,rocm_smoke_test", rocm_runtime_users="nobody-here").ok().changed
        == 1
    )

    lab.swap_cards(host, [Card("gfx1103")])
    assert play(lab, "site.yml").status == 2
    assert report(lab)["node"]["smoke"]["gpus"][0]["diagnosis"] == "no_route"
    play(lab, "site.yml", rocm_ignore_gpus="gfx1103").ok()
