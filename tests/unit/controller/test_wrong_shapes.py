"""A secret of the wrong shape is refused, and is not quoted: not by Ansible, the roles or the modules."""

import json
import sys

import pytest
import yaml
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible_collections.gpulab.rocm.plugins.module_utils._formats.errors import Refused
from ansible_collections.gpulab.rocm.plugins.plugin_utils import _variables
from ansible_collections.gpulab.rocm.plugins.plugin_utils._plans import shared

from lab.control import PROJECT, ansible

URL = "http://ada:s3cr3t@127.0.0.1:9/s3cr3t/p.zip?s3cr3t=s3cr3t"
IN_A_PATH = "http://127.0.0.1:9/s3cr3t/p.zip"
SHAPES = [
    *((name, shape) for name in ("sdk_mirror", "python_mirror") for shape in ([URL], {"password": "s3cr3t"})),
    *(
        (name, shape)
        for name in ("tensile_packs", "python_environments")
        for shape in (IN_A_PATH, [IN_A_PATH], [[URL]], {"gfx906": URL}, [{IN_A_PATH: None}], [{"url": URL}], ["s3cr3t"])
    ),
    *(
        ("tensile_packs", [{"gfx": 906, "src": "p.zip", **entry}])
        for entry in (
            {"src": {"url": "http://127.0.0.1:9/p.zip", "token": "s3cr3t"}},
            {"src": "ada:s3cr3t@127.0.0.1/p.zip"},
            {"src": "https:/127.0.0.1/s3cr3t/p.zip"},
            {"src": "127.0.0.1/p.zip?token=s3cr3t"},
            {"gfx": IN_A_PATH},
            {"checksum": IN_A_PATH},
        )
    ),
    *(
        ("python_environments", [{"path": "/srv/venv", **entry}])
        for entry in (
            {"path": IN_A_PATH},
            {"packages": {"a": "s3cr3t"}},
            {"packages": [f"--index-url={IN_A_PATH}"]},
            {"wheels": {"url": URL}},
            {"wheels": ["ada:s3cr3t@127.0.0.1/p.zip"]},
        )
    ),
    ("python_mirror", "http://ada:s3cr3t/simple"),
]


@pytest.mark.parametrize(("name", "value"), SHAPES)
def test_ansibles_own_check_passes_it_on_and_ours_refuses_it(name, value):
    text = (_variables.ROLES / f"rocm_{name.partition('_')[0]}/meta/argument_specs.yml").read_text()
    options = yaml.load(text, yaml.CSafeLoader)["argument_specs"]["main"]["options"]
    assert ArgumentSpecValidator(options).validate({f"rocm_{name}": value}).error_messages == []
    with pytest.raises(Refused, match=f"^rocm_{name}") as refused:
        shared.facts_options(_variables.validate({f"rocm_{name}": value}))
    assert "s3cr3t" not in str(refused.value)


def test_a_url_in_another_variable_is_shortened():
    with pytest.raises(Refused, match="rocm_sdk_source") as refused:
        _variables.validate({"rocm_sdk_source": IN_A_PATH})
    assert "s3cr3t" not in str(refused.value)


def run(tmp_path, plays, *arguments):
    """On this machine, under Ansible's default settings."""
    plays = [{"hosts": "all", "gather_facts": False, "ignore_errors": True, **play} for play in plays]
    (tmp_path / "play.yml").write_text(yaml.safe_dump(json.loads(json.dumps(plays))))
    local = (
        "-i",
        "here,",
        "-c",
        "local",
        "-e",
        f"rocm_become=false ansible_python_interpreter={sys.executable}",
        "--check",
        "-vvv",
    )
    collections = str(PROJECT / "collections")
    return ansible(
        "ansible-playbook", "play.yml", *local, *arguments, cwd=tmp_path, ANSIBLE_COLLECTIONS_PATH=collections
    )


@pytest.mark.sweep
@pytest.mark.parametrize("way", ["roles", "parameters", "import_role", "include_role"])
def test_a_role_that_is_used_alone(tmp_path, way):
    plays = []
    for name, value in (("sdk_mirror", [URL]), ("tensile_packs", [IN_A_PATH]), ("python_environments", [[URL]])):
        role, given = f"gpulab.rocm.rocm_{name.partition('_')[0]}", {f"rocm_{name}": value}
        uses = {
            "roles": {"roles": [role], "vars": given},
            "parameters": {"roles": [{"role": role, **given}]},
        }
        use = uses.get(way) or {"tasks": [{way: {"name": role}, "vars": given}]}
        plays.append(use)
    done = run(tmp_path, plays)
    assert "s3cr3t" not in done.output
    assert [words in done.text for words in ("is not one URL", "entry 1 is not a mapping")] == [True, True]


@pytest.mark.sweep
def test_the_public_modules(tmp_path):
    calls = [
        *({"rocm_facts": {"python_mirror": mirror, "root": str(tmp_path)}} for mirror in ([URL], IN_A_PATH)),
        {"binary_info": {"python_mirror": "http://ada:s3cr3t@127.0.0.1:9", "path": "/bin/sh", "misspelt": 1}},
        {"smoke_test": {"python_mirror": {"password": "s3cr3t"}}},
        {"tensile_library": {"path": str(tmp_path), "gfx": "gfx906", "src": {"url": URL, "token": "s3cr3t"}}},
        {"tensile_library": {"path": str(tmp_path), "gfx": "gfx906", "src": "ada:s3cr3t@127.0.0.1/p.zip"}},
    ]
    # Ansible shows the lines around a task that fails, so the secrets stand where the manual has them: in variables.
    given = {f"call{number}": arguments for number, call in enumerate(calls) for arguments in call.values()}
    tasks = [
        {f"gpulab.rocm.{module}": {name: f"{{{{ call{number}.{name} }}}}" for name in arguments}}
        for number, call in enumerate(calls)
        for module, arguments in call.items()
    ]
    (tmp_path / "vars.json").write_text(json.dumps(given))
    done = run(tmp_path, [{"tasks": tasks}], "-e", "@vars.json")
    assert (len(done.tasks), "ignored=5" in done.text, "s3cr3t" in done.output) == (len(calls), True, False)


@pytest.mark.sweep
def test_a_password_that_is_taken_for_a_template(tmp_path):
    (tmp_path / "vars.yml").write_text('rocm_python_mirror: "http://ada:s3cr3t{{@127.0.0.1:9"\n')
    done = run(tmp_path, [{"tasks": [{"gpulab.rocm.plan": None}]}], "-e", "@vars.yml")
    assert ("s3cr3t" in done.output, "%7B" in done.text) == (False, True)
