"""What a play's own tasks asked of rocm_facts. The facts that a role leaves still answer it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from ansible.module_utils.common.validation import check_type_bool, check_type_list

from ...module_utils._formats.errors import Refused

# The keys of module_defaults that reach rocm_facts. The later one wins, as in Ansible.
DEFAULTS = ("group/gpulab.rocm.facts", "gpulab.rocm.rocm_facts")
BY_A_ROLE = "__rocm_by_a_role"  # a variable that marks the roles' own calls
_LISTS = ("users", "groups", "workloads", "environments", "scripts", "services", "ignore_gpus", "ignore_findings")
# Each with its default.
_SWITCHES = {
    "search_homes": False,
    "use_integrated": False,
    "best_effort": False,
    "sdk_wanted": True,
    "slurm_wanted": True,
}
Question = Mapping[str, "list[str] | bool"]


def of(options: Mapping[str, object]) -> Question:
    """Those that differ from the module's defaults. A look at another tree asks nothing of the host."""
    if options.get("root") not in (None, "/"):
        return {}
    given = {name: value for name, value in options.items() if value is not None}
    try:
        lists = {name: list(map(str, check_type_list(given[name]))) for name in _LISTS if name in given}
        switches = {name: check_type_bool(given[name]) for name in _SWITCHES if name in given}
    except TypeError as error:
        raise Refused(f"An option of gpulab.rocm.rocm_facts has the wrong type: {error}") from None
    return {
        **{name: items for name, items in lists.items() if items},
        **{name: is_on for name, is_on in switches.items() if is_on != _SWITCHES[name]},
    }


def joined(own: Mapping[str, object], questions: Iterable[Question]) -> dict[str, object]:
    """The roles' options, and all that was asked besides."""
    options = dict(own)
    for question in questions:
        for name, value in question.items():
            if isinstance(value, list):
                options[name] = list(dict.fromkeys([*check_type_list(options.get(name, [])), *value]))
            else:
                options[name] = value
    return options
