"""Root lends no rights: every role, refresh and uninstall, on a host where a student has tampered with all they can.

Each role under roles/ is run, and each list of text that a role takes is given the student's paths. So a new role, or
a new variable, is tried unless it is named here as holding no path on a host.
"""

import json
from types import SimpleNamespace

import pytest
import yaml

from integration import wheels
from integration.conftest import NAME
from lab.control import module, play, role
from lab.hardware import Card
from lab.hosts import Host, Lab, Machine
from lab.podman import PROJECT

SECRET = "s3cr3t"
SETUP = f"""
useradd --create-home --shell /bin/bash --password '*' other; chmod 755 /home/other /home/student
install -d -m 1777 /var/ran; umask 077; echo TOKEN={SECRET} > /etc/token
"""
ROLES = sorted(path.name for path in (PROJECT / "roles").iterdir() if path.name != "rocm_common")
NO_PATHS_ON_HOSTS = {
    *("rocm_ignore_gpus", "rocm_ignore_findings", "rocm_driver_features_on", "rocm_driver_features_off"),
    *("rocm_runtime_users", "rocm_runtime_groups", "rocm_runtime_services", "rocm_smoke_test_user"),
    *("rocm_sdk_mirror", "rocm_sdk_key_fingerprints", "rocm_sdk_local_packages", "rocm_python_mirror"),
    *("rocm_report_dir", "rocm_report_query", "rocm_report_forget", "rocm_tensile_packs"),
}


def path_variables():
    specs = (yaml.safe_load(path.read_text()) for path in PROJECT.glob("roles/*/meta/argument_specs.yml"))
    options = {name: option for spec in specs for name, option in spec["argument_specs"]["main"]["options"].items()}
    return {
        name: option
        for name, option in options.items()
        if (option["type"] in ("str", "path", "list", "dict") or "options" in option)
        and "choices" not in option
        and name not in NO_PATHS_ON_HOSTS
    }


def naming(entries):
    """Every variable that takes paths, with these."""

    def value(option):
        if "command" in option.get("options", {}):
            return [
                {"command": [f"{entry['path']}/bin/python", "-c", "import torch"], "timeout": 20} for entry in entries
            ]
        if "options" in option:
            return [{key: entry[key] for key in entry if key in option["options"]} for entry in entries]
        paths = [entry["path"] for entry in entries]
        return paths if option["type"] == "list" else paths[0]

    return {name: value(option) for name, option in path_variables().items()}


def guest(host, step):
    return json.loads(host.sh(f"python3 /lab/guest/plant.py {step}"))


def set_up(lab, host, indexes):
    """One honest environment, and the copies of it that will be tampered with, all in the host's record."""
    torch = indexes.bundling_torch("community", "2.4.0a0", ["gfx1030", "gfx1031"], with_tensile=["gfx1030"])
    host.sh("uv venv --quiet template/envs/venv", "student")
    play(
        lab, "site.yml", rocm_python_environments=[{"path": "~student/template/envs/venv", "wheels": [str(torch)]}]
    ).ok()
    host.sh("""sed -i 's/"created": false/"created": true/' template/envs/venv/lib/*/*/gpulab-rocm.json""", "student")
    entries = guest(host, "copy")
    role(lab, "rocm_tensile", rocm_tensile_workloads=[entry["path"] for entry in entries]).ok()
    return [{**entry, "frameworks": [], "packages": ["trainer"]} for entry in entries]


def run_role(lab, host, name, entries):
    """A role that refuses the whole list for one path gets each alone, under another name for the same host."""
    runs = [role(lab, name, **naming(entries))]
    if runs[0].status and "Decide" in runs[0].tasks[-1]:
        alone = Lab(f"{lab.name}-alone")
        try:
            for number, entry in enumerate(entries):
                alone.add(Host(f"alias{number}", host.port, {**host.variables, **naming([entry])}))
            runs.append(role(alone, name, "--forks=3"))
        finally:
            alone.down()
    return runs


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    lab, folder = Lab(f"{NAME}-student"), tmp_path_factory.mktemp("indexes")
    try:
        with wheels.serving(folder) as url:
            variables = {"rocm_runtime_users": "student,other", "rocm_python_mirror": url}
            host = lab.start(Machine("node", "forky-sdk", [Card("gfx1031")], SETUP, variables, [wheels.UV]))
            indexes = wheels.Indexes(
                folder, wheels.compile_bundles(host, ["gfx1030", "gfx1031"]), wheels.python_of(host)
            )
            indexes.pypis()
            entries = set_up(lab, host, indexes)
            guest(host, "plant")
            yield run_everything(lab, host, entries)
    finally:
        lab.down()


def give_everyone_the_students_code(lab, host):
    """Each variable comes under another name for the same host. Any Python that got it would run that code."""
    code = "import os; open('/var/ran/' + os.popen('id -un').read().strip(), 'a').close()"
    host.sh("mkdir lib; cat > lib/sitecustomize.py; cp -L /usr/lib/*/libz.so.1 lib/libown.so", "student", stdin=code)
    host.sh(
        "mkdir /opt/links; ln -s /home/student/lib/sitecustomize.py /opt/links; "
        "ln -s /home/student/lib/libown.so /usr/lib/libown.so"
    )
    given = [{"PYTHONPATH": "/opt/links"}, {"LD_PRELOAD": "libown.so"}, {"LD_LIBRARY_PATH": "/home/student/lib"}]
    alone = Lab(f"{lab.name}-alone")
    try:
        for number, each in enumerate(given):
            alone.add(Host(f"alias{number}", host.port, {**host.variables, "rocm_runtime_variables": json.dumps(each)}))
        run = role(alone, "rocm_runtime", "--forks=3")
    finally:
        alone.down()
    roots_variables = host.sh("env; sh -lc env; gpulab-rocm env; python3 -c pass")
    host.sh("rm -r /opt/links /usr/lib/libown.so /home/student/lib")  # or they would count as access that was gained
    return run, roots_variables


def offer_the_students_rocm(lab, host):
    """Two installs in /opt, of which one has the student's library. Returns the modules that they get."""
    host.sh("cp -L /usr/lib/*/libz.so.1 libown.so", "student")
    host.sh(
        "mkdir -p /opt/rocm-5.0.0/lib /opt/rocm-5.1.0/lib; cp /home/student/libown.so /opt/rocm-5.0.0/lib/libamdhip64.so.5; "
        "ln -s /home/student/libown.so /opt/rocm-5.1.0/lib/libamdhip64.so.5"
    )
    role(lab, "rocm_runtime", rocm_runtime_modules=True).ok()
    return host.sh("rm -r /opt/rocm-5.* /home/student/libown.so; ls /etc/gpulab-rocm/modulefiles/rocm").split()


def run_everything(lab, host, entries):
    before, paths = guest(host, "look"), [entry["path"] for entry in entries]
    host.variables.update(rocm_smoke_test_user="other", rocm_search_homes=True)
    lab.add(host)
    refreshed = host.ssh("gpulab-rocm refresh")
    runs = {name: run_role(lab, host, name, entries) for name in ROLES}
    with_variables, roots_variables = give_everyone_the_students_code(lab, host)
    modules = offer_the_students_rocm(lab, host)
    as_root = module(lab, "smoke_test", pytorch=[path for path in paths if path.startswith("/srv/")])
    between = guest(host, "look")
    served = host.sh("ls -d /home/student/*/envs/venv/lib/*/*/trainer.py").split()
    uninstall = play(lab, "gpulab.rocm.uninstall", **naming(entries), rocm_python_state="absent")
    output = "".join(run.output for each in runs.values() for run in each) + uninstall.output + refreshed.stderr
    copies = host.ssh(f"grep -rlsF {SECRET} /home /srv /tmp /var/tmp /var/cache /var/lib/gpulab-rocm", "student").stdout
    return SimpleNamespace(
        before=before,
        later=[between, guest(host, "look")],
        served=served,
        as_root=as_root,
        with_variables=with_variables,
        roots_variables=roots_variables,
        modules=modules,
        uninstall=uninstall,
        output=output + "".join(path.read_text() for path in (lab.folder / "report").iterdir()),
        copies=copies,
    )


def test_the_students_code_has_run_as_the_student_alone(seen):
    assert seen.later[-1]["ran_as"] == ["student"]


def test_no_variable_leads_others_to_the_students_code(seen):
    for name in ("PYTHONPATH", "LD_PRELOAD", "LD_LIBRARY_PATH"):
        assert f"rocm_runtime_variables: {name} leads to" in seen.with_variables.text
        assert name not in seen.roots_variables


def test_no_module_leads_others_to_the_students_code(seen):
    assert seen.modules == ["5.0.0"]


def test_nobody_elses_files_are_changed_or_lost(seen):
    assert len(seen.before["guarded"]) > 100
    for later in seen.later:
        assert later["guarded"] == seen.before["guarded"]


def test_the_student_has_gained_no_access(seen):
    for later in seen.later:
        gained = set(later["writable"]) - set(seen.before["writable"])
        assert {path for path in gained if not path.startswith("/srv/opened")} == set()
        assert set(later["groups"]) <= set(seen.before["groups"])


def test_no_secret_has_come_out(seen):
    assert SECRET not in seen.output
    assert seen.copies == ""


def test_what_can_be_done_safely_is_still_done(seen):
    assert len(seen.served) > 2
    assert seen.uninstall.status == 0, seen.uninstall.output


def test_each_refusal_names_a_cause(seen):
    assert "Traceback" not in seen.output
    assert "Module failed: Unexpected" not in seen.output
