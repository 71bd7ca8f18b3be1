"""The roles' variables: checked against their argument specs, and converted, so that INI and YAML give the same."""

from __future__ import annotations

import difflib
import functools
import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible.module_utils.common.validation import check_type_dict, check_type_list
from ansible.module_utils.common.yaml import yaml_load
from yaml import YAMLError

from ..module_utils._advice.boot import options as driver_options
from ..module_utils._formats import gfx
from ..module_utils._formats.errors import Refused
from ..module_utils._formats.text import urls
from . import _secrets

ROLES = Path(__file__).resolve().parents[2] / "roles"
# These can hold a password or a token. Their argument specs say `raw`, since Ansible quotes a value of another type.
_TEXT, _MAPPINGS = {"type": "str"}, {"type": "list", "elements": "dict"}
WITH_SECRETS = {
    "rocm_sdk_mirror": _TEXT,
    "rocm_python_mirror": _TEXT,
    "rocm_python_environments": _MAPPINGS,
    "rocm_tensile_packs": _MAPPINGS,
    "rocm_smoke_test_programs": _MAPPINGS,
}
_NULLS = ("None", "null", "Null", "NULL", "~")
_BOOLEANS = dict.fromkeys(("yes", "on", "true"), True) | dict.fromkeys(("no", "off", "false"), False)
_NOT_ROLE_VARIABLES = (
    "rocm_hosts",
    "rocm_serial",
    "rocm_driver_reboot_required",
    "rocm_smoke_test_result",
    "rocm_report_result",
    "rocm_report",
)


@functools.cache
def specs() -> dict[str, Any]:
    found = {}
    for path in sorted(ROLES.glob("*/meta/argument_specs.yml")):
        found.update(yaml_load(path.read_text(encoding="utf-8"))["argument_specs"]["main"]["options"])
    return {name: spec | WITH_SECRETS.get(name, {}) for name, spec in found.items()}


def defaults() -> dict[str, object]:
    return {name: spec["default"] for name, spec in specs().items()}


def validate(given: Mapping[str, Any]) -> dict[str, Any]:
    """Every variable, with its default where it is unset or empty."""
    read = {name: _as_it_is_meant(name, value) for name, value in given.items()}
    given = {name: value for name, value in read.items() if value not in (None, "")}
    for name in WITH_SECRETS.keys() & given.keys():
        _require_shape(name, given[name])
    result = ArgumentSpecValidator(specs()).validate(given)
    if result.error_messages:
        raise Refused(urls.shorten("; ".join(result.error_messages)))
    values: dict[str, Any] = result.validated_parameters
    for number, pack in enumerate(values["rocm_tensile_packs"], 1):
        _secrets.require_pack(pack, f"rocm_tensile_packs: entry {number}")
    values["rocm_runtime_variables"] = _as_a_mapping(values["rocm_runtime_variables"])
    values["rocm_driver_options"] = driver_options.parse(_without_braces(values["rocm_driver_options"]))
    for name, spec in specs().items():
        if spec.get("elements") == "str":
            values[name] = list(dict.fromkeys(filter(None, (item.strip() for item in values[name]))))
        if spec["type"] == "int" and (isinstance(values[name], bool) or values[name] < 1):
            raise Refused(f"{name}: {values[name]} is not a number of seconds above 0.")
    return values


def _as_it_is_meant(name: str, typed: object) -> object:
    """An INI inventory reads Python's words for null and the booleans, YAML its own, and -e none at all."""
    spec, value = specs().get(name, {}), typed.strip() if isinstance(typed, str) else typed
    if value is None or value in _NULLS:
        _require_harmless_default(name, spec)
        return None
    if isinstance(value, str) and spec.get("type") == "raw":
        return _BOOLEANS.get(value.lower(), value)
    return value


def _require_harmless_default(name: str, spec: Mapping[str, Any]) -> None:
    """Whoever writes None may mean "nothing", and would get a default that does something."""
    default = spec.get("default")
    if default and default != "never" and spec["type"] != "int":
        choices = f" Choose from {', '.join(spec['choices'])}." if "choices" in spec else ""
        raise Refused(f"{name} is null. Give it a value, or leave it out to get {json.dumps(default)}.{choices}")


def _as_a_mapping(typed: object) -> dict[object, object]:
    """An INI inventory and -e give text: JSON, NAME=value pairs, or YAML's braces, which Ansible does not read."""
    with suppress(TypeError, ValueError):
        return dict(check_type_dict(typed))
    found = _without_braces(typed)
    if isinstance(found, dict):
        return found
    raise Refused('rocm_runtime_variables is not a mapping. Write it as {"HSA_ENABLE_SDMA": "0"}.')


def _without_braces(typed: object) -> object:
    """The mapping or the list that text spells in YAML or JSON. Anything else stays as it is."""
    if isinstance(typed, str):
        with suppress(YAMLError):
            found = yaml_load(typed)
            if isinstance(found, dict | list):
                return found
    return typed


def _require_shape(name: str, value: object) -> None:
    """In words of our own, which quote nothing."""
    options = specs()[name].get("options")
    if options is None:
        if not isinstance(value, str):
            raise Refused(f"{name} is not one URL. Write a login before an @ and the server's name.")
        return
    keys = f"Each entry is a mapping with the keys {', '.join(options)}."
    if not isinstance(value, list | str):
        raise Refused(f"{name} is not a list. {keys}")
    for number, entry in enumerate(check_type_list(value), 1):
        fault = _fault_of(entry, options)
        if fault:
            raise Refused(f"{name}: entry {number} {fault}. {keys}")


def _fault_of(typed: object, options: Mapping[str, Any]) -> str | None:
    try:
        entry = check_type_dict(typed)
    except (TypeError, ValueError):
        return "is not a mapping"
    for key in entry.keys() - options.keys():
        nearest = difflib.get_close_matches(str(key), options, 1)
        return f"has an unknown key that is like {nearest[0]}" if nearest else "has an unknown key"
    for key, spec in options.items():
        value = entry.get(key)
        if value is None and spec.get("required"):
            return f"lacks {key}"
        items = value if isinstance(value, list) and spec["type"] != "str" else [value]
        if any(isinstance(item, list | dict) for item in items):
            return f"has a list or a mapping in {key}, where text belongs"
    return None


def misspelt(names: Iterable[str]) -> list[str]:
    known = [*specs(), *_NOT_ROLE_VARIABLES]
    warnings = []
    for name in sorted(name for name in names if name.startswith("rocm_") and name not in known):
        nearest = _nearest(name, known)
        warnings.append(f"{name} is not a variable of gpulab.rocm, and has no effect. The nearest is {nearest}.")
    return warnings


def unknown_findings(ignored: list[str]) -> list[str]:
    """Only a warning, since an inventory may also be used with a release that has the id."""
    if not ignored:
        return []
    from ..module_utils._advice.rules.areas import rules_for  # few runs need every rule on the controller
    from ._report.peers import SLOWER
    from ._windows.rules import RULES

    known = [*(rule.id for rule in (*rules_for(None), *RULES)), "probe_failed", SLOWER]
    unknown = [word for word in gfx.words(ignored) if word.lower() not in known]
    return [
        f"rocm_ignore_findings: {word} is no finding that can be left out. The nearest is {_nearest(word.lower(), known)}."
        for word in unknown
    ]


def _nearest(word: str, known: list[str]) -> str:
    return difflib.get_close_matches(word, known, 1, 0.0)[0]
