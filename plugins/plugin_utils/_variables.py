"""The roles' variables: checked against their argument specs, and converted, so that INI and YAML give the same."""

from __future__ import annotations

import difflib
import functools
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible.module_utils.common.yaml import yaml_load

from ..module_utils._formats.errors import Refused

ROLES = Path(__file__).resolve().parents[2] / "roles"
_NOT_ROLE_VARIABLES = ("rocm_serial", "rocm_driver_reboot_required", "rocm_smoke_test_result", "rocm_report_result")


@functools.cache
def specs() -> dict[str, Any]:
    found = {}
    for path in sorted(ROLES.glob("*/meta/argument_specs.yml")):
        found.update(yaml_load(path.read_text(encoding="utf-8"))["argument_specs"]["main"]["options"])
    return found


def defaults() -> dict[str, object]:
    return {name: spec["default"] for name, spec in specs().items()}


def validate(given: Mapping[str, Any]) -> dict[str, Any]:
    """Every variable, with its default where it is unset or empty."""
    result = ArgumentSpecValidator(specs()).validate(
        {name: value for name, value in given.items() if value not in (None, "")}
    )
    if result.error_messages:
        raise Refused("; ".join(result.error_messages))
    values: dict[str, Any] = result.validated_parameters
    for name, spec in specs().items():
        if spec.get("elements") == "str":
            values[name] = list(dict.fromkeys(filter(None, (item.strip() for item in values[name]))))
    return values


def misspelt(names: Iterable[str]) -> list[str]:
    known = [*specs(), *_NOT_ROLE_VARIABLES]
    warnings = []
    for name in sorted(name for name in names if name.startswith("rocm_") and name not in known):
        nearest = difflib.get_close_matches(name, known, 1, 0.0)[0]
        warnings.append(f"{name} is not a variable of gpulab.rocm, and has no effect. The nearest is {nearest}.")
    return warnings
