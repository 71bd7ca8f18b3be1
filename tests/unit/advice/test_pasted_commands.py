"""A command that is copied from any output, and pasted into a real shell, gets a hostile name whole."""

import html
import os
import re
import shutil
import subprocess

import pytest
from ansible import context
from ansible_collections.gpulab.rocm.plugins.module_utils._command import doctor
from ansible_collections.gpulab.rocm.plugins.module_utils._formats.text import commands
from ansible_collections.gpulab.rocm.plugins.module_utils._model.plain import plain
from ansible_collections.gpulab.rocm.plugins.plugin_utils import _facts, _invocation
from ansible_collections.gpulab.rocm.plugins.plugin_utils._outcome import Outcome
from ansible_collections.gpulab.rocm.plugins.plugin_utils._report import fleet, next_step, render, rows, terminal

from unit.machine import MULTIARCH
from unit.reports.trees import elf

HIP, SITE = "libamdhip64.so.6", "lib/python3.12/site-packages"
PLAIN_ATTACK = "p$(touch x)"
EVERYTHING = "a'`touch x`\"  $(touch x);{wanted}{0}\\'\n touch x\t\x1b[2J\u202e\udcff\u00e9#\n"
RECORDER = '#!/bin/sh\nprintf "%s\\0" "${0##*/}" "$@" >> "$RECORD"\n'
STAND_INS = ("patchelf", "ln", "flatpak", "snap", "dkms", "systemctl", "gpulab-rocm", "uv", "ansible-playbook", "touch")


@pytest.fixture
def paste(tmp_path):
    """Returns the words of all that was run. Only stand-ins are on PATH, and `touch` is one of them."""
    (tmp_path / "recorder").write_text(RECORDER)
    (tmp_path / "recorder").chmod(0o755)
    for name in STAND_INS:
        (tmp_path / name).symlink_to("recorder")

    def run(command, shell="sh"):
        record = tmp_path / "record"
        record.write_bytes(b"")
        variables = {"PATH": str(tmp_path), "RECORD": str(record)}
        subprocess.run([shutil.which(shell)], input=command.encode(), cwd=tmp_path, env=variables, check=False)
        return os.fsdecode(record.read_bytes()).split("\0")[:-1]

    return run


# Each builds a host, and returns the finding, a pattern for the command in its fix, and the words that are to arrive.
def executable_stack(m, name):
    library = f"/srv/{name}/{SITE}/torch/lib/libamdhip64.so"
    m.file(f"{MULTIARCH}/libc.so.6", elf(offers=["GLIBC_2.41"])).torch(venv=f"/srv/{name}")
    m.file(library, elf(exec_stack=True)).ask(workloads=["/srv/*"])
    return "patchelf .*", ["patchelf", "--clear-execstack", library]


def copied_install(m, name):
    m.rocm(path=f"/opt/rocm-{name}", link=False)
    return "ln -s .*", ["ln", "-s", "/opt/rocm-6.4.0", f"/opt/rocm-{name}"]


def flatpak(m, name):
    top = f"/var/lib/flatpak/app/-{name}/current/active"
    m.file(f"{top}/files/{HIP}", elf()).program(f"{top}/files/app", ["gfx1030"], runpath="$ORIGIN")
    return "flatpak override .*", ["flatpak", "override", "--device=all", "--", f"-{name}"]


def snap(m, name):
    m.file(f"/snap/-{name}/current/meta/snap.yaml", "confinement: strict")
    m.file(f"/var/lib/snapd/apparmor/profiles/snap.-{name}.app").program(f"/snap/-{name}/current/app", ["gfx1030"])
    return "snap connect .*", ["snap", "connect", "--", f"-{name}:opengl"]


def dkms(m, name):
    m.dkms().kernel(f"6.13.0-{name}")
    return r"dkms autoinstall .*(?= \(or remove)", ["dkms", "autoinstall", "-k", f"6.13.0-{name}"]


def run_line(m, name):
    m.gpus("gfx1031").env(HSA_OVERRIDE_GFX_VERSION="10.3.0").program(f"/srv/{name}/app", ["gfx1031"])
    return r"(?<=Start it with ).*(?= \(or with)", ["gpulab-rocm", "run", f"/srv/{name}/app"]


def pip_line(m, name):
    venv = f"/srv/{name}"
    m.venv(venv).torch("2.14.0", venv=venv).remove(f"{venv}/{SITE}/pip-25.0.dist-info")
    m.append(f"{venv}/pyvenv.cfg", "uv = 0.9.0\n").ask(workloads=["/srv/*"])
    return "uv pip .*(?= --no-config)", ["uv", "pip", "install", "--python", f"{venv}/bin/python"]


def shown(facts):
    """The fixes in each output, as a person sees them."""
    report = fleet.report([fleet.host_entry("node", Outcome(_facts.revive(plain(facts))))])
    page = render.page(report, rows.of_report(report))
    return {
        "doctor": "\n".join(re.findall("Fix: (.*)", "\n".join(doctor.report(facts, 80)))),
        "terminal": "\n".join(re.findall("Fix: (.*)", terminal.explanation(report))),
        "page": html.unescape(re.sub("</?code>", "", "\n".join(re.findall("<b>Fix:</b> (.*)</p>", page)))),
    }


def first_fix_match(machine, pattern):
    return re.search(pattern, "\n".join(finding.fix for finding in machine.facts().findings))[0]


def test_a_students_folder_runs_nothing_in_the_patchelf_line(machine, paste):
    pattern, words = executable_stack(machine.gpus("gfx1030").rocm(), PLAIN_ATTACK)
    assert paste(first_fix_match(machine, pattern)) == words


@pytest.mark.sweep
@pytest.mark.parametrize("name", [PLAIN_ATTACK, EVERYTHING], ids=["substitution", "everything"])
@pytest.mark.parametrize("build", [executable_stack, copied_install, flatpak, snap, dkms, run_line, pip_line])
def test_a_hostile_name_arrives_whole_from_every_output(machine, paste, build, name):
    pattern, words = build(machine.gpus("gfx1030").rocm(), name)
    for output, text in shown(machine.facts()).items():
        assert paste(re.search(pattern, text)[0]) == words, output


def test_an_assignment_sets_the_whole_path(machine, paste):
    sdk = f"/opt/rocm-{PLAIN_ATTACK}"
    machine.gpus("gfx1030").rocm("7.10.0", sdk, link=False).remove(f"{sdk}/amdgcn").file(f"{sdk}/.kpack/x")
    machine.file(f"{sdk}/lib/llvm/amdgcn/bitcode/ocml.bc").link("/opt/rocm", sdk).env(ROCM_PATH="/opt/rocm")
    assignment = first_fix_match(machine, "HIP_DEVICE_LIB_PATH=.*")
    assert paste(f'{assignment}; ln "$HIP_DEVICE_LIB_PATH"') == ["ln", f"{sdk}/lib/llvm/amdgcn/bitcode"]


def test_no_full_stop_joins_a_units_name(machine, paste):
    machine.gpus("gfx1030").ollama().unit("ollama", "Environment=HSA_OVERRIDE_GFX_VERSION=10.3.0", drop_in="a")
    machine.process(7, "/usr/local/bin/ollama", False, "ollama")
    assert paste(first_fix_match(machine, "systemctl restart .*")) == ["systemctl", "restart", "ollama.service"]


def test_the_next_step_repeats_hostile_options(monkeypatch, paste):
    given = {"listtasks": False, "extra_vars": [], "args": ["-a.yml"], "inventory": [EVERYTHING], "subset": "-old"}
    monkeypatch.setattr(context, "CLIARGS", given)
    advice = next_step.advise(fleet.report([]), _invocation.of_this_run(check_mode=True))
    assert paste(advice.splitlines()[1]) == ["ansible-playbook", "-i", EVERYTHING, "--limit=-old", "./-a.yml"]


@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_every_byte_arrives_in_every_position(paste, shell):
    words = ["ln", os.fsdecode(bytes(range(1, 256))), "", "~", "*", "#", "\n", "\n\na\n\n", "\\", EVERYTHING]
    assert commands.line(*words).isprintable()
    assert paste(commands.line(*words), shell) == words


@pytest.mark.parametrize("name", ["{{ lookup('pipe', 'touch x') }}", "a,b", "a #b"])
def test_a_path_that_the_inventory_would_misread_is_not_offered_for_it(machine, name):
    findings = machine.gpus("gfx1031").torch(venv=f"/srv/{name}").facts().findings
    fixes = [finding.fix for finding in findings if "rocm_tensile_workloads" in finding.fix]
    assert {re.search("Add (.*) to rocm_tensile_workloads", fix)[1] for fix in fixes} == {"the new path"}
