"""The command to type next, with the options of this one."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from ...module_utils._advice import site_limits
from ...module_utils._formats import families
from ...module_utils._formats.text import commands
from ...module_utils._model.facts import Facts
from ...module_utils._model.managed import SITE
from .._terminal import printable
from . import problems
from .fleet import Report
from .terminal import some


class Invocation(NamedTuple):
    playbooks: Sequence[str]
    options: Sequence[str]  # those that choose the hosts and the login, and leave tasks out
    has_variables: bool = False  # on the command line. They may be secret, so they are not repeated
    check_mode: bool = False
    is_uninstall: bool = False
    is_local_user: bool = False  # it runs on this machine, and not as root
    tags: Sequence[str] = ()  # the options that choose some tasks alone

    @property
    def is_doctor(self) -> bool:
        return all(re.search(r"(^|[./])doctor(\.yml)?$", each) for each in self.playbooks)

    def command(self, playbooks: Sequence[str]) -> str:
        """A dash is hidden by `./`, not by `--`, since options may be added at the end."""
        paths = [f"./{name}" if name.startswith("-") else name for name in playbooks]
        return commands.line("ansible-playbook", *self.options, *self.tags, *paths)

    def to_run(self, playbook: str) -> str:
        """For one of the collection's, whole, since a fix may need any of its roles.

        Someone at their own machine mostly has a sudo that asks for a password.
        """
        asks = self.is_local_user and "-K" not in self.options and not playbook.endswith("doctor")
        return self._replace(tags=()).command([playbook]) + (" -K" if asks else "")


def advise(report: Report, run: Invocation) -> str:
    why, command = _choose(report, run)
    same = " Add the -e options that you gave." if run.has_variables else ""
    logins = [host.name for host in report.hosts if host.login_required and not run.check_mode]
    log_in = printable(f"log in again on {some(logins)}. A login that is open lacks the new groups or variables.")
    if not command:
        return f"Next: {log_in}" if logins else why
    step = f"Next: {printable(why)}{same}\n  {command}"
    return f"{step}\nAlso {log_in}" if logins else step


def _choose(report: Report, run: Invocation) -> tuple[str, str | None]:
    wrong = [each for host in report.hosts for each in problems.of(host) if each.severity != "info"]
    if run.is_uninstall:
        wrong = [each for each in wrong if each.id in problems.OF_THE_RUN]
    actors = {each.fix_by for each in wrong}
    again, site = run.command(run.playbooks), run.to_run(SITE)
    the_same = f"{again} --check" if run.check_mode else again
    sudo = "" if "-K" in run.options or run.is_local_user else " Add -K if sudo asks for a password."
    if any(each.id == problems.NEEDS_PASSWORD for each in wrong) and "-K" not in run.options:
        return "let Ansible ask for the password.", f"{the_same} -K"
    if run.is_doctor and "site" in actors:
        return f"apply the fixes. With --check --diff, this only shows the changes.{sudo}", site
    if awaited := _awaited(report, run):
        return awaited
    if run.is_doctor and "inventory" in actors:
        return f"set the variables that the fixes name, in the inventory, and apply them.{sudo}", site
    if wrong:
        return f"follow the fixes above, and {'run' if run.is_uninstall else 'look'} again.", the_same
    if run.is_doctor and (offer := _offer(report)):
        return f"nothing needs fixing. To {offer}, run this.{sudo}", site
    return "" if run.is_uninstall else "Nothing needs fixing.", None


def _awaited(report: Report, run: Invocation) -> tuple[str, str | None] | None:
    """What a run in which no host failed has left to do."""
    if any(host.verdict in ("failed", "unreachable", "left") for host in report.hosts):
        return None
    rebooting = [host.name for host in report.hosts if host.reboot_required]
    busy = [host.name for host in report.hosts if host.verdict == "deferred"]
    again = run.command(run.playbooks)
    if run.check_mode and not run.is_doctor:
        return "nothing was changed. To make the changes, leave out --check.", again
    if busy:
        return f"run again once the jobs on {some(busy)} have ended.", again
    if rebooting and run.is_uninstall:
        return printable(f"Next: reboot {some(rebooting)}, where the driver still runs as it did before."), None
    return (f"reboot {some(rebooting)}, and look again.", again) if rebooting else None


def _offer(report: Report) -> str | None:
    """What `site` would add where nothing is wrong."""
    within_reach = [(host, host.rocm) for host in report.hosts if host.rocm and _can_be_set_up(host.rocm)]
    new = [host.name for host, facts in within_reach if not _is_set_up(facts)]
    untried = [host.name for host, _facts in within_reach if host.basis != "tried"]
    if new:
        return f"set {'the hosts' if len(new) == len(within_reach) else some(new)} up and test each GPU"
    return f"test the GPUs of {some(untried)}" if untried else None


def _is_set_up(facts: Facts) -> bool:
    """A smoke test alone sets nothing up."""
    return any(section != "smoke" for section in facts.managed or {})


def _can_be_set_up(facts: Facts) -> bool:
    is_out_of_reach = facts.windows or families.configuration_of(facts.system.distribution)
    return bool(facts.compute_gpus) and not is_out_of_reach and not site_limits.first_step(facts)
