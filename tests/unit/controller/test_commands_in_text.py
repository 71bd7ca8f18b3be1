"""No message puts a value into a command by itself: `_formats/text/commands.py` does that."""

import ast
import re
from pathlib import Path

import pytest

PLUGINS = Path(__file__).resolve().parents[3] / "plugins"
MAY_USE_SHLEX = "_formats/text/commands.py"
PROGRAMS = (
    "ansible|ansible-playbook|apt|apt-get|ausearch|chgrp|chmod|chown|conda|cp|dkms|dnf|docker|dpkg|env|flatpak|"
    "gpulab-rocm|grubby|journalctl|kill|ldconfig|ldd|ln|mkdir|modprobe|mokutil|mv|pacman|patchelf|pip|podman|rm|rpm|"
    "scontrol|semodule|setfacl|setsebool|setx|snap|su|sudo|systemctl|udevadm|usermod|uv|zypper"
)
OUR_COMMAND = ("MARK", "NAME", "COMMAND")
# One of these after a program's name shows that the text is a sentence about it.
PROSE = "a|an|and|are|as|can|cannot|could|did|does|for|has|in|is|of|on|or|that|the|to|was|which|will|with"
ARGUMENT = rf"(?!(?:{PROSE}) )[^\s(]*[^\s.,:;)`]"
# What a text ends in, if a value that follows it is part of a command.
IN_A_COMMAND = re.compile(
    rf"(?:^|[\s`(])(?:{PROGRAMS})(?: {ARGUMENT})* [^\s(]*$"
    r"|\s--?[a-zA-Z][\w-]*[ =]['\"]?$"
    r"|\b(?:[Ss]et|with) [A-Z][A-Z_]+=['\"]?$"
)
GLUED_ON = re.compile(r"[^\s\"]")
VALUE, QUOTED = object(), object()


def part_for(node):
    """A constant of ours is plain text."""
    name = ast.unparse(node)
    if isinstance(node, ast.Call) and name.startswith(("commands.line(", "commands.assignment(")):
        return QUOTED if name.startswith("commands.line(") else "word"
    if re.fullmatch(r"(\w+\.)?_?[A-Z][A-Z_0-9]*", name):
        return "gpulab-rocm" if name.rpartition(".")[2] in OUR_COMMAND else "word"
    return VALUE


def parts_of(node):
    """Its text and its values, for an f-string, a sum, or a text with fields for `format` or `%`."""
    if isinstance(node, ast.JoinedStr):
        return [each.value if isinstance(each, ast.Constant) else part_for(each.value) for each in node.values]
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
        return [*parts_of(node.left), *parts_of(node.right)]
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        pieces = re.split(r"(\{\w*(?:![rs])?\}|%s)", node.value)
        return [VALUE if number % 2 else piece for number, piece in enumerate(pieces)]
    return [part_for(node)]


def is_unsafe(parts):
    text, previous = "", None
    for part in parts:
        if part is VALUE and IN_A_COMMAND.search(text[-120:]):
            return True
        if previous is QUOTED and isinstance(part, str) and GLUED_ON.match(part):
            return True
        text += part if isinstance(part, str) else "word"
        previous = part
    return False


def is_text(node):
    if isinstance(node, ast.Constant):
        return isinstance(node.value, str) and ("{" in node.value or "%s" in node.value)
    return isinstance(node, ast.JoinedStr) or (isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add))


def unsafe_lines(source):
    return sorted({node.lineno for node in ast.walk(ast.parse(source)) if is_text(node) and is_unsafe(parts_of(node))})


def sources():
    return {str(path.relative_to(PLUGINS)): path.read_text() for path in sorted(PLUGINS.rglob("*.py"))}


@pytest.mark.sweep
def test_no_text_puts_a_value_into_a_command():
    assert [f"{name}:{number}" for name, source in sources().items() for number in unsafe_lines(source)] == []


def test_only_one_function_quotes_for_display():
    quoting = re.compile(r"\b(shlex\.(quote|join)|from shlex import|import shlex as|list2cmdline)\b")
    assert [name for name, text in sources().items() if quoting.search(text) and not name.endswith(MAY_USE_SHLEX)] == []


@pytest.mark.parametrize(
    "text",
    [
        'f"Run patchelf --clear-execstack {path}"',
        '"Run snap connect {wanted}:opengl"',
        '"Run ln -s %s" % path',
        '"Run chown root: " + "and rm " + path',
        "f\"Run `rm '{path}'` first\"",
        'f"Start it with {MARK} run {path}"',
        'f"Run newtool --into {path}"',
        'f"Or set HIP_PATH={path}"',
        "f\"Run {commands.line('rm', path)}.\"",
        "f\"Run `{commands.line('rm', path)}`\"",
    ],
)
def test_each_way_to_do_so_is_seen(text):
    assert unsafe_lines(text) == [1]


@pytest.mark.parametrize("text", ['f"rpm failed: {error}"', 'f"pip cannot read {path}"', 'f"Run ldconfig. {more}"'])
def test_a_sentence_about_a_program_is_no_command(text):
    assert unsafe_lines(text) == []
