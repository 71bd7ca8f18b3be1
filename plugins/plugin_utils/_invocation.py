"""How ansible-playbook was called, as far as the next command should repeat it."""

from __future__ import annotations

import json
import os
import re

from ansible import constants, context

from ._report.next_step import Invocation

# By their names in Ansible's parsed arguments.
_SWITCHES = {"ask_pass": "-k", "become_ask_pass": "-K", "ask_vault_pass": "-J"}
_WITH_VALUES = {
    "inventory": "-i",
    "connection": "-c",
    "remote_user": "-u",
    "private_key_file": "--private-key",
    "become_method": "--become-method",
    "vault_ids": "--vault-id",
    "vault_password_files": "--vault-password-file",
    "subset": "--limit",
    "skip_tags": "--skip-tags",
}
_DEFAULTS = {
    "inventory": constants.DEFAULT_HOST_LIST,
    "connection": [constants.DEFAULT_TRANSPORT],
    "become_method": [constants.DEFAULT_BECOME_METHOD],
}


def of_this_run(check_mode: bool, hosts: object = None) -> Invocation | None:
    """None for an ad-hoc command. `hosts` is rocm_hosts: without it, a pasted command would run on all."""
    given = context.CLIARGS
    if "listtasks" not in given:
        return None
    options = [switch for name, switch in _SWITCHES.items() if given.get(name)]
    for name, option in _WITH_VALUES.items():
        values = [given[name]] if isinstance(given.get(name), str) else list(given.get(name) or [])
        if values != _DEFAULTS.get(name):
            options += [word for value in values for word in _with_value(option, value)]
    files = [each for each in given["extra_vars"] if each.startswith("@")]
    options += [word for each in files for word in ("-e", each)]
    others = [each for each in given["extra_vars"] if each not in files and not re.fullmatch(r"rocm_hosts=\S*", each)]
    run = Invocation(given["args"], [*options, *_naming_hosts(hosts)], bool(others), check_mode)
    tags = [word for tag in given.get("tags") or [] if tag != "all" for word in _with_value("--tags", tag)]
    return run._replace(tags=tags, is_local_user=given.get("connection") == "local" and os.geteuid() != 0)


def _naming_hosts(hosts: object) -> list[str]:
    if hosts is None:
        return []
    pattern = ",".join(map(str, hosts)) if isinstance(hosts, list) else str(hosts).strip()
    is_plain = re.fullmatch(r"[\w.,:!&*-]+", pattern)
    return ["-e", f"rocm_hosts={pattern}" if is_plain else json.dumps({"rocm_hosts": hosts})]


def _with_value(option: str, value: str) -> list[str]:
    """Standing alone, a value that begins with a dash would be taken for an option."""
    return [f"{option}={value}"] if value.startswith("-") else [option, value]
