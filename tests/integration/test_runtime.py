"""The environment and the smoke test, on the real runtime."""

import dataclasses
import shlex
import time

import pytest

from integration.odd_values import ODD_VALUES, listed
from lab.control import facts, finding_ids, module, play, report, role
from lab.dispatch import blas
from lab.hardware import Card

V = "HSA_OVERRIDE_GFX_VERSION"


def stages(lab, **options):
    found = module(lab, "smoke_test", **options)
    assert not found["failed"], found
    return found["gpus"][0]["stages"]


def diagnoses(lab, **options):
    return [(each["diagnosis"], (each["finding"] or {}).get("id")) for each in stages(lab, **options).values()]


@pytest.mark.slow
def test_only_the_second_of_two_cards_is_overridden_even_after_they_move(lab, start):
    host = start("forky-sdk", "gfx1100", "gfx1032")
    play(lab, "site.yml").ok()
    assert host.sh("env | grep ^HSA").split() == [f"{V}_2=10.3.0"]
    # One process each, since rocBLAS keeps one master for a process.
    found = [blas(host, "sgemm saxpy", prefix=f"HIP_VISIBLE_DEVICES={device}") for device in (0, 1)]
    assert [{(each.device, each.mach) for each in run.dispatches} for run in found] == [
        {("gfx1100", 0x41)},
        {("gfx1032", 0x36)},
    ]
    assert [gpu["result"] for gpu in report(lab)["node"]["smoke"]["gpus"]] == ["launched", "launched"]
    lab.swap_cards(host, [Card("gfx1032"), Card("gfx1100")])
    assert "override_stale" in finding_ids(lab)
    play(lab, "site.yml").ok()
    assert (host.sh("env | grep ^HSA").split(), finding_ids(lab)) == ([f"{V}_1=10.3.0"], [])


@pytest.mark.slow
def test_a_good_card_behind_an_unsupported_igpu(lab, start):
    host = start("forky-sdk", "gfx1103", Card("gfx1030", unique_id=0xABCDEF))
    assert not blas(host, "--device 1 saxpy").saxpy
    assert diagnoses(lab)[0] == ("call_failed", "unfit_gpu_visible")
    play(lab, "site.yml").ok()
    assert host.sh("printenv ROCR_VISIBLE_DEVICES").strip() == "GPU-0000000000abcdef"
    assert {each.device for each in blas(host, "sgemm saxpy").dispatches} == {"gfx1030"}


@pytest.mark.slow
def test_a_user_outside_the_group(lab, start):
    host = start("trixie-sdk", "gfx1030", setup="usermod -aG audio student")
    failed = role(lab, "rocm_smoke_test", rocm_smoke_test_user="student")
    assert (failed.status, "device_access_denied" in failed.text, "To repeat it" in failed.text) == (2, True, True)
    role(lab, "rocm_runtime", rocm_runtime_users="student").ok()
    role(lab, "rocm_smoke_test", rocm_runtime_users=["student"]).ok()
    assert sorted(host.sh("id -Gn", "student").split()) == ["audio", "render", "student"]
    assert module(lab, "smoke_test", "-e", "ansible_user=student")["result"] == "launched"


@pytest.mark.slow
def test_the_account_that_ansible_connects_as_is_served_by_default(lab, start):
    host = start(
        "trixie-sdk",
        "gfx1030",
        setup="echo 'student ALL=NOPASSWD: ALL' > /etc/sudoers.d/lab",
        variables={"ansible_user": "student"},
    )
    play(lab, "site.yml").ok()
    assert (report(lab)["node"]["smoke"]["user"], blas(host, "saxpy", "student").saxpy) == ("student", True)


def test_the_default_requirement_fails_since_nothing_is_computed(lab, start):
    host = start("trixie-sdk", "gfx1030")
    lab.add(dataclasses.replace(host, variables={}))
    run = play(lab, "site.yml")
    assert (run.status, "is `launched`, not `correct`" in run.text) == (2, True)
    assert (report(lab)["node"]["status"], report(lab)["node"]["smoke"]["result"]) == ("failed", "launched")


@pytest.mark.slow
def test_abort_hang_and_missing_headers(lab, start):
    host = start("forky-sdk", "gfx1031")
    assert diagnoses(lab) == [("untouched", None), ("call_failed", "kernels_missing"), ("abort", "tensile_missing")]
    role(lab, "rocm_tensile").ok()
    role(lab, "rocm_runtime", rocm_runtime_override="never").ok()
    assert {name: each["result"] for name, each in stages(lab).items()} == {
        "kernel": "launched",
        "sgemm": "launched",
        "saxpy": "skipped",
    }
    host.sh("echo KFDSIM_FAULT=hang >> /etc/environment")
    assert stages(lab, timeout=3)["kernel"]["diagnosis"] == "hang"
    assert host.ssh("pgrep ^smoke-").returncode == 1
    host.sh("rm -r /usr/include/c++ /var/cache/gpulab-rocm")
    assert diagnoses(lab)[0] == ("missing_headers", "cxx_headers_missing")


@pytest.mark.slow
def test_segfault(lab, start):
    start("experimental-sdk", "gfx1031")
    assert stages(lab)["saxpy"]["diagnosis"] == "segfault"


def test_silent_success(lab, start):
    host = start("trixie-sdk", "gfx1100")
    path = facts(lab)["installs"][0]["rocblas"]["tensile"]["path"]
    host.sh(f"rm {path}/*gfx1100*")
    real = blas(host, "sgemm")
    assert (real.status, real.dispatches) == (0, [])
    sgemm = stages(lab)["sgemm"]
    assert (sgemm["result"], sgemm["diagnosis"], sgemm["finding"]["id"]) == (
        "failed",
        "silent_success",
        "tensile_missing",
    )


@pytest.mark.slow
def test_an_image_build_stops_at_built(lab, start):
    host = start("forky-sdk")
    play(lab, "site.yml", rocm_tensile_targets="gfx1031", rocm_smoke_test_require="correct").ok()
    assert report(lab)["node"]["smoke"]["result"] == "built"
    assert host.sh("printenv GPU_TARGETS").strip() == "gfx1031"


def test_pytorch_is_never_run_as_root(lab, start):
    host = start("trixie-sdk", "gfx1030")
    host.sh(
        "mkdir -p /srv/venv/bin; printf '#!/bin/sh\\necho verdict error $(id -un)' > /srv/venv/bin/python; chmod +x /srv/venv/bin/python"
    )
    assert module(lab, "smoke_test", pytorch=["/srv/venv"])["pytorch"][0]["diagnosis"] == "needs_user"
    host.sh("chown -R student /srv/venv")
    assert module(lab, "smoke_test", pytorch=["/srv/venv"])["pytorch"][0]["reason"] == "product: student"


UNIT = """
mkdir -p /etc/systemd/system
printf '[Unit]\\nDefaultDependencies=no\\n[Service]\\nUser=student\\nExecStart=/bin/sleep infinity\\n' > /etc/systemd/system/model.service
"""


def test_a_real_systemd_unit_sees_the_override_and_restarts_only_with_consent(lab, start):
    host = start("trixie-tools", "gfx1031", setup=UNIT, systemd=True)
    # This image has no rocBLAS to route by, so the module is given the variables.
    settings = {"variables": {V: "10.3.0"}, "services": ["model"], "groups": ["render"]}

    def seen():
        time.sleep(0.5)
        return host.sh(
            "p=/proc/$(systemctl show -P MainPID model); tr '\\0' '\\n' < $p/environ; grep ^Groups $p/status"
        ).split()

    def of_the_unit():
        return [name for name in finding_ids(lab) if name.startswith("service_")]

    host.sh("systemctl start model")
    assert module(lab, "runtime_environment", wanted=settings)["restart_required"] == ["model.service"]
    assert f"{V}=10.3.0" not in seen()
    assert of_the_unit() == ["service_needs_restart"]
    assert module(lab, "runtime_environment", wanted={**settings, "restart_services": True})["changed"]
    assert {f"{V}=10.3.0", host.sh("stat -c %g /dev/kfd").strip()} <= set(seen())
    assert not module(lab, "runtime_environment", wanted={**settings, "restart_services": True})["changed"]
    module(lab, "runtime_environment", wanted={"state": "absent", "restart_services": True})
    assert f"{V}=10.3.0" not in seen()


@pytest.mark.slow
def test_a_listed_unit_that_is_down_or_outdated_is_named_until_it_is_restarted(lab, start):
    host = start("trixie-tools", "gfx1030", setup=UNIT, systemd=True)

    def after(script):
        host.sh(f"{script}; sleep 0.5")
        return [name for name in finding_ids(lab, services=["model"]) if name.startswith("service_")]

    host.sh("systemctl start model")
    module(lab, "runtime_environment", wanted={"variables": {"GPU_TARGETS": "gfx1030"}, "services": ["model"]})
    assert after("systemctl daemon-reexec") == ["service_needs_restart"]
    assert after("systemctl restart model") == []
    assert after("systemctl kill --signal=KILL model") == ["service_failed"]
    assert after("systemctl restart model; systemctl stop model") == []
    host.sh("printf 'Restart=always\\nRestartSec=600\\n' >> /etc/systemd/system/model.service; systemctl daemon-reload")
    assert after("systemctl start model; systemctl kill --signal=KILL model") == ["service_failed"]


GENERATOR = "/usr/lib/systemd/user-environment-generators/30-systemd-environment-d-generator"
READERS = {
    "pam_env": "env -0",
    "a login shell": "env -i GONE=1 sh -lc 'env -0'",
    "a script": "env -i sh -c 'set -a; . /etc/environment; env -0'",
    "a desktop": f"""env -i sh -c 'set -a; eval "$({GENERATOR})"; env -0'""",
    "run": "env -i GONE=1 /usr/local/bin/gpulab-rocm run env -0",
    "env": """env -i GONE=1 sh -c 'eval "$(/usr/local/bin/gpulab-rocm env)"; env -0'""",
    "a unit": "cat /proc/$(systemctl show -P MainPID model)/environ",
}


@pytest.mark.slow
def test_the_inventorys_variables_reach_each_real_reader_alike(lab, start):
    variables = {"rocm_runtime_services": "model", "rocm_sdk_source": "none"}
    holding_the_gpu = f"{UNIT}echo StandardInput=file:/dev/kfd >> /etc/systemd/system/model.service"
    options = {"systemd": True, "podman_options": ["--cap-add=SYS_PTRACE"]}  # root has to see the unit's descriptors
    host = start("trixie-tools", "gfx1030", setup=holding_the_gpu, variables=variables, **options)
    given = {**ODD_VALUES, "LD_PRELOAD": "libstdc++.so.6"}

    def seen_by(reader):
        found = listed(host.sh(READERS[reader], "root" if reader == "a unit" else "student"))
        return {name: value for name, value in found.items() if name in (*given, "GONE")}

    host.sh("systemctl set-environment GONE=1; systemctl start model")
    role(lab, "rocm_runtime", rocm_runtime_variables={**given, "GONE": None}).ok()
    assert "service_needs_restart" in finding_ids(lab, services=["model"])
    host.sh("systemctl restart model; sleep 0.5")
    for reader in READERS:
        kept = {name: value for name, value in given.items() if value or reader != "a desktop"}  # it drops an empty one
        assert (reader, seen_by(reader)) == (reader, kept)

    host.sh("sed -i /^SWITCH=/d /etc/environment")
    typed = f"rocm_runtime_variables={shlex.quote('{SWITCH: 1}')}"
    play(lab, "site.yml", "--tags=rocm_runtime", "-e", typed, rocm_runtime_restart_services=True).ok()
    assert [seen_by(reader).keys() - {"GONE"} for reader in READERS] == [{"SWITCH"}] * len(READERS)


DROP_INS = {
    "": "",
    "a": f"SupplementaryGroups=render\nEnvironment={V}=9.0.0",
    "b": "EnvironmentFile=-/etc/default/probe",
    "c": f"Environment={V}=10.1.0",
    "d": "EnvironmentFile=",
    "e": f"UnsetEnvironment={V}\nSupplementaryGroups=",
}
PROBE = f"""
useradd --system probe; echo '{V}="10.3.0"' > /etc/default/probe; echo {V}=8.0.3 > /etc/environment
printf '#!/bin/sh\\necho "${V}:$(test -w /dev/kfd && echo open)" > /var/tmp/seen\\n' > /srv/probe; chmod +x /srv/probe
mkdir -p /etc/systemd/system/probe.service.d
printf '[Unit]\\nDefaultDependencies=no\\n[Service]\\nType=oneshot\\nUser=probe\\nExecStart=/srv/probe\\n' > /etc/systemd/system/probe.service
"""


@pytest.mark.slow
def test_a_units_variables_and_access_are_read_as_real_systemd_gives_them(lab, start):
    host = start("trixie-tools", "gfx1031", setup=PROBE, systemd=True)
    said, seen = [], []
    for name, lines in DROP_INS.items():
        host.sh(f"cat > /etc/systemd/system/probe.service.d/1{name}.conf", stdin=f"[Service]\n{lines}\n")
        seen.append(
            host.sh("systemctl daemon-reload; systemctl reset-failed; systemctl start probe; cat /var/tmp/seen").strip()
        )
        found = facts(lab, services=["probe"], users=["probe"])
        values = [each["value"] or "" for each in found["environment"] if each["scope"] == "service:probe.service"]
        denied = "device_access_denied" in [each["id"] for each in found["findings"]]
        said.append(f"{['', *values][-1]}:{'' if denied else 'open'}")
    assert said == seen == [":", "9.0.0:open", "10.3.0:open", "10.3.0:open", "10.1.0:open", ":"]
