"""Slurm's two files go only where its configuration is seen not to name them."""

import pytest
from ansible_collections.gpulab.rocm.plugins.module_utils._change.runtime import slurm
from ansible_collections.gpulab.rocm.plugins.module_utils._probe.fs.host import MAX_TEXT_BYTES

from unit.machine import STATE

PROLOG, LINES = "/etc/gpulab-rocm/slurm-task-prolog", "/etc/gpulab-rocm/slurm-gres.conf"
MAIN, GRES, SHARED = "/etc/slurm/slurm.conf", "/etc/slurm/gres.conf", "/shared/slurm/etc/slurm.conf"
NAMES_IT = f"TaskProlog={PROLOG}\n"


@pytest.fixture
def node(machine):
    slurm.provide(machine.changes(), [])
    return machine


def withdraw(machine):
    changes = machine.changes()
    slurm.withdraw(changes)
    return changes.warnings


def kept(machine):
    return [path for path in (PROLOG, LINES) if machine.path(path).exists()]


def warned_of(warnings):
    return [warning.partition(" stays, ")[0] for warning in warnings]


def slurmd(m, *arguments, program="/usr/sbin/slurmd", uid=0, **variables):
    return m.process(7, program, False, uid=uid, **variables).file(
        "/proc/7/cmdline", "\0".join(["slurmd", *arguments, ""])
    )


def many_includes(m, path):
    names = [f"part{number}.conf" for number in range(70)]
    return m.files("/etc/slurm", dict.fromkeys(names, "")).file(path, "".join(f"Include {name}\n" for name in names))


BOTH = [PROLOG, LINES]
UNKNOWN = {
    "no sign of Slurm": (BOTH, lambda m: m),
    "an unknown folder": (BOTH, lambda m: m.file("/usr/sbin/slurmd").file(SHARED, NAMES_IT)),
    "only gres.conf is in a known folder": (BOTH, lambda m: m.file(GRES)),
    "a link to storage that is not mounted": (BOTH, lambda m: m.link(MAIN, SHARED)),
    "slurmd is sent to such storage": (BOTH, lambda m: slurmd(m.file(MAIN), "-f", SHARED)),
    "slurmd is sent to a relative path": (BOTH, lambda m: slurmd(m.file(MAIN), "-f", "etc/slurm/slurm.conf")),
    "configless, and nothing is fetched": (BOTH, lambda m: slurmd(m.file(MAIN), "--conf-server=head")),
    "slurm.conf is no file": ([PROLOG], lambda m: m.file(f"{MAIN}/inside")),
    "slurm.conf is too large": ([PROLOG], lambda m: m.file(MAIN, "#" * (MAX_TEXT_BYTES + 1))),
    "an Include is missing": ([PROLOG], lambda m: m.file(MAIN, "Include /shared/site.conf")),
    "an Include has the cluster's name": ([PROLOG], lambda m: m.file(MAIN, "Include %c.conf")),
    "an Include is not understood": ([PROLOG], lambda m: m.file(MAIN, "Include /shared/a=b.conf")),
    "too many includes": ([PROLOG], lambda m: many_includes(m, MAIN)),
    "the site's prolog is missing": ([PROLOG], lambda m: m.file(MAIN, "TaskProlog=/shared/prolog")),
    "the site's prolog is relative": ([PROLOG], lambda m: m.file(MAIN, "TaskProlog=prolog").file("/prolog")),
    "gres.conf leads nowhere": ([LINES], lambda m: m.file(MAIN).link(GRES, "/shared/gres.conf")),
    "gres.conf is too large": ([LINES], lambda m: m.file(MAIN).file(GRES, "#" * (MAX_TEXT_BYTES + 1))),
    "gres.conf's Include is missing": ([LINES], lambda m: m.file(MAIN).file(GRES, "Include /shared/gpus.conf")),
    "gres.conf has too many includes": ([LINES], lambda m: many_includes(m.file(MAIN), GRES)),
}


@pytest.mark.parametrize("name", UNKNOWN)
def test_a_file_stays_where_the_configuration_cannot_be_read(node, name):
    expected, build = UNKNOWN[name]
    warnings = withdraw(build(node))
    assert kept(node) == expected
    assert [warning.rpartition(": ")[2] for warning in warnings] == [f"rm {path}" for path in expected]


TOLD = {
    "-f": lambda m: slurmd(m, "-D", "-f", SHARED),
    "-f among switches": lambda m: slurmd(m, f"-Df{SHARED}"),
    "SLURM_CONF": lambda m: slurmd(m, SLURM_CONF=SHARED),
    "its prefix, after an upgrade": lambda m: slurmd(m, program="/shared/slurm/sbin/slurmd (deleted)"),
    "the unit's command": lambda m: m.unit("slurmd", f"ExecStart=/usr/sbin/slurmd -D -f {SHARED}"),
    "the unit's prefix": lambda m: m.unit("slurmd", "ExecStart=/shared/slurm/sbin/slurmd -D"),
    "a drop-in": lambda m: m.unit("slurmd").unit("slurmd", f"Environment=SLURM_CONF={SHARED}", drop_in="site"),
    "the unit's file of options": lambda m: m.file("/etc/options", f'OPTIONS="-f {SHARED}"').unit(
        "slurmd", "EnvironmentFile=-/etc/options", "ExecStart=/usr/sbin/slurmd $OPTIONS"
    ),
    "/etc/default": lambda m: m.file("/etc/default/slurmd", f'SLURMD_OPTIONS="-f {SHARED}"'),
    "/etc/sysconfig": lambda m: m.file("/etc/sysconfig/slurmd", f"export SLURM_CONF={SHARED}"),
    "a configless cache": lambda m: m.link("/var/spool/slurmd/conf-cache", "/shared/slurm/etc"),
}


@pytest.mark.parametrize("name", TOLD)
def test_the_configuration_is_found_where_slurmd_is_told_of_it(node, name):
    warnings = withdraw(TOLD[name](node.file(SHARED, NAMES_IT)))
    assert kept(node) == [PROLOG]
    assert "names it" in warnings[0]


def test_the_facts_read_that_configuration_too(node):
    slurmd(node.file("/usr/sbin/slurmd").file(SHARED, NAMES_IT), "-f", SHARED)
    assert node.facts().slurm.named == [PROLOG]


def test_a_students_slurmd_is_not_believed(node):
    withdraw(slurmd(node.file("/home/ada/slurm.conf"), "-f", "/home/ada/slurm.conf", uid=54321))
    assert kept(node) == BOTH


NAMED = {
    "beside a packaged slurm.conf": (PROLOG, lambda m: m.file("/opt/slurm/etc/slurm.conf", NAMES_IT)),
    "in a file of another name": (PROLOG, lambda m: slurmd(m.file("/srv/lab.conf", NAMES_IT), "-f", "/srv/lab.conf")),
    "through a link": (PROLOG, lambda m: m.file(MAIN, "TaskProlog=/srv/prolog").link("/srv/prolog", PROLOG)),
    "with a variable for its folder": (
        PROLOG,
        lambda m: m.file(MAIN, "TaskProlog=/srv/prolog").file("/srv/prolog", '[ $# = 0 ] && "$OURS/slurm-task-prolog"'),
    ),
    "gres.conf is a link": (LINES, lambda m: m.link(GRES, LINES)),
    "by a relative Include": (LINES, lambda m: m.file(GRES, "Include ../gpulab-rocm/slurm-gres.conf")),
}


@pytest.mark.parametrize("name", NAMED)
def test_a_file_stays_however_it_is_named(node, name):
    path, build = NAMED[name]
    warnings = withdraw(build(node.file(MAIN)))
    assert kept(node) == [path]
    assert warned_of(warnings) == [path]


def test_both_go_in_silence_where_all_is_read_and_neither_is_named(node):
    node.file(MAIN, "Include site.conf").file("/etc/slurm/site.conf", "TaskProlog=/srv/prolog\nInclude slurm.conf")
    assert withdraw(node.file("/srv/prolog", f"#!/bin/sh\n  # {PROLOG}\n")) == []
    assert kept(node) == []


@pytest.mark.parametrize(
    "variables", [{"rocm_runtime_state": "absent"}, {"rocm_runtime_slurm": False}, {"rocm_runtime_slurm": "auto"}]
)
def test_every_way_to_withdraw_keeps_them(node, variables):
    assert kept(node.file(SHARED, NAMES_IT).serve(**variables)) == BOTH


def test_following_the_warnings_finishes_the_uninstall(node):
    for path in warned_of(withdraw(node)):
        node.remove(path)
    node.serve(rocm_runtime_state="absent")
    assert not node.path("/etc/gpulab-rocm").exists()
    assert not node.path(STATE).exists()


@pytest.mark.parametrize(
    "call", ["/srv/prolog.d/gpu", "run-parts /srv/prolog.d", 'for f in /srv/prolog.d/*; do "$f"; done']
)
@pytest.mark.parametrize(("inner", "staying"), [(PROLOG, [PROLOG]), ("echo export A=1; /srv/prolog", [])])
def test_the_scripts_that_a_sites_prolog_calls_count_too(node, call, inner, staying):
    node.file(MAIN, "TaskProlog=/srv/prolog").file("/srv/prolog", f"#!/bin/sh\n{call}\n")
    withdraw(node.file("/srv/prolog.d/gpu", inner))
    assert kept(node) == staying
