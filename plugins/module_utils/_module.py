"""What the modules' entry points share."""

from __future__ import annotations

from typing import Callable, Mapping

from ansible.module_utils.basic import AnsibleModule

from ._formats.errors import FormatError, Refused
from ._model.plain import plain

NewModule = Callable[..., AnsibleModule]  # from_archive gives its own to a module's `main`
STATE = {"type": "str", "choices": ["present", "absent"], "default": "present"}
ASKER = {"type": "str", "choices": ["role", "task"], "default": "task"}
POLICY = {
    "ignore_gpus": {"type": "list", "elements": "str", "default": []},
    "ignore_findings": {"type": "list", "elements": "str", "default": []},
    "use_integrated": {"type": "bool", "default": False},
    "best_effort": {"type": "bool", "default": False},
    "sdk_wanted": {"type": "bool", "default": True},
    "python_mirror": {"type": "str", "default": ""},
    "slurm_wanted": {"type": "bool", "default": True},
}


def names(typed: list[str] | None) -> list[str]:
    """A list option without the blanks and repeats that `a, b,` leaves."""
    return list(dict.fromkeys(filter(None, (item.strip() for item in typed or []))))


def finish(module: AnsibleModule, work: Callable[[], Mapping[str, object]], warnings: list[str] | None = None) -> None:
    """Do the work, and end the module with its result or with the cause of its failure."""
    try:
        result = plain(work())
    except (Refused, FormatError) as error:
        module.fail_json(msg=plain(str(error)))
    except OSError as error:
        hint = " This needs root (become: true)." if isinstance(error, PermissionError) else ""
        module.fail_json(msg=plain(f"{error.filename or 'A file'}: {error.strerror or error}.{hint}"))
    for warning in warnings or []:
        module.warn(plain(warning))
    module.exit_json(**result)
