"""What is kept of files of variables, of units, and of Slurm's configuration."""

from __future__ import annotations

import posixpath
import re

from ..._formats.text import environment as formats
from ..._formats.text import environment_block, slurm
from ..._formats.text.environment import NAME
from ..._probe.places import path_variables
from ..._probe.places.environment import GPU_VARIABLE
from . import scripts
from .relevance import GPU_WORD, SECRET, Context, as_lines, is_for_gpus, lines_of

_UNIT_KEYS = re.compile(
    r"WorkingDirectory|DynamicUser|Private(?:Devices|Tmp)|Protect(?:Clock|Home|System)|Device(?:Policy|Allow)|ProcSubset|"
    r"Image|AddDevice|GroupAdd"
)
_TOO_LONG_FOR_PAM = 1023
_WITH_PATHS = re.compile(r"(?:Bind(?:ReadOnly)?|ReadWrite|Inaccessible)Paths")
_SLURM_KEYS = re.compile(
    r"nodename|nodehostname|gres|name|type|files?|multiplefiles|autodetect|count|flags|taskprolog|taskplugin|\w*device\w*"
)
_OTHER_ASSIGNMENT = re.compile(rf"""(?<![\w$\{{/:.=-])({NAME})=("[^"]*"|'[^']*'|[^\s"']*)""")


def variables(context: Context, _path: str, text: str) -> str:
    """For pam_env, systemd and fish. A line stays as it is typed, since its very slips are findings."""

    def kept(line: str) -> str:
        if line.strip("\ufeff \t\r") in (environment_block.BEGIN, environment_block.END):
            return line
        if line.lstrip(" \t").startswith(("#", ";")):
            return "#\\" if line.endswith("\\") else ""
        return context.reads(_of_one_variable(context, line)) or _trap_in(line)

    lines = text.split("\n")
    ends_another = (line.strip() and before.endswith("\\") for before, line in zip(["", *lines], lines))
    left = "\n".join(kept(line) or ("_" if ends else "") for line, ends in zip(lines, ends_another))
    return left if left.strip("\n") else ""


def _trap_in(line: str) -> str:
    """What makes a reader give up on the file, whichever variable has it."""
    trap = re.search("[\0\ufffd]", line)
    return f"_={trap[0] if trap else '_' * _TOO_LONG_FOR_PAM}" if trap or len(line) >= _TOO_LONG_FOR_PAM else ""


def _of_one_variable(context: Context, line: str) -> str:
    """Of any other variable's line, only what makes it swallow the next."""
    start = re.match(
        r"[\s\ufeff\xa0]*(?:(?:and |or )?(?:export|set|setenv|SETUVAR|declare|unset)(?:\s+-\S+)*\s+)?", line
    )
    rest = line[start.end() :] if start else line
    name = re.match(r"[\w]*", rest.lstrip("\"'$"))
    value = re.sub(r"^[^=: \t]*(?:\s+DEFAULT)?[=: \t]*", "", rest)
    if name and name[0] and context.wants(name[0], value.partition("#")[0].strip().strip("\"'")):
        code = re.sub(r"(?<=[ \t])#.*", "#", line)
        return _OTHER_ASSIGNMENT.sub(lambda found: _if_wanted(context, found), code)
    words = re.findall(r"[^\s\"']+", line)
    of_gpus = [word for word in words if GPU_VARIABLE.match(word) or ("=" not in line and path_variables.rocm_in(word))]
    if of_gpus:
        return " ".join(["_", *of_gpus])
    block = re.match(r"\s*(function|end|if|for|while|switch|begin)(?!\S)", line)  # fish's
    unclosed = next((quote for quote in "\"'" if line.count(quote) % 2), "")
    ending = "\\" if line.endswith("\\") else ""
    if block or not (unclosed or ending):
        return f"{block[1]}" if block else ""
    return f"_={unclosed}{ending}" if re.match(rf"\s*{NAME}=", line) else f"{unclosed}{ending}"


def _if_wanted(context: Context, found: re.Match[str]) -> str:
    return found[0] if found[1] in ("DEFAULT", "OVERRIDE") or context.wants(found[1], found[2].strip("\"'")) else "_=_"


def environ(_context: Context, _path: str, text: str) -> str:
    pairs = (entry.partition("=") for entry in text.split("\0"))
    kept = "".join(f"{name}={value}\0" for name, sign, value in pairs if sign and is_for_gpus(name, value))
    return kept or "\0" * bool(text)


def unit(context: Context, _path: str, text: str) -> str:
    lines: dict[int, str] = {}
    section = ""
    for entry in formats.unit_entries(text):
        value = unit_value(context, entry.key, entry.value) if entry.key else None
        if not entry.key:
            lines[entry.line] = "["
        elif value is None and "\ufffd" in entry.key + entry.value:
            lines[entry.line] = "_=\ufffd"
        elif value is not None:
            if entry.section != section:
                lines[entry.line - 1] = "\n".join(filter(None, [lines.get(entry.line - 1), entry.section]))
                section = entry.section
            lines[entry.line] = f"{entry.key}={value}"
    return as_lines(lines.get(number, "") for number in range(1, max(lines, default=0) + 1))


def unit_value(context: Context, key: str, value: str) -> str | None:
    """None for a line that has no bearing."""
    if key in ("Environment", "UnsetEnvironment"):
        return _unit_variables(context, value) if value else ""
    if key in ("User", "Group", "SupplementaryGroups"):
        return re.sub(r"[^\s,;#]+", lambda name: context.names.account(name[0]), value)
    if key == "EnvironmentFile":
        context.variable_files.add(value.lstrip("-"))
        return value
    if key == "ExecStart" or (key.startswith("ExecStart") and (GPU_WORD.search(value) or ".sh" in value)):
        flags = value[: len(value) - len(value.lstrip("-@:+!"))]
        return flags + scripts.command_line(context, value[len(flags) :])
    if key in ("PodmanArgs", "Annotation"):
        return " ".join(
            re.findall(r"--privileged|keep-groups|run\.oci\.keep_original_groups|/dev/[\w/]+|[\w.]+/gpu[\w=-]*", value)
        )
    if _WITH_PATHS.fullmatch(key):
        return " ".join(word if re.match(r"[-+]*/(dev|tmp)\b", word) else "/_" for word in value.split())
    if _UNIT_KEYS.fullmatch(key):
        return value
    misspelt = _gpu_assignments(f"{key}={value}")
    return None if key.startswith("Exec") or not misspelt else " ".join(misspelt)


def _gpu_assignments(text: str) -> list[str]:
    return [f"{name}=_" for name in re.findall(r"(?a)(?<!\w)(\w+)[ \t\xa0]*=", text) if GPU_VARIABLE.fullmatch(name)]


def _unit_variables(context: Context, value: str) -> str | None:
    """Those that are wanted stay as they are typed."""
    kept = []
    for word in re.findall(r"""(?:"(?:[^"\\]|\\.)*"?|'[^']*'?|[^ \t"']+)+""", value):
        name, _sign, text = word.strip("\"'").partition("=")
        if re.fullmatch(NAME, name) and context.wants(name, text):
            kept.append(_OTHER_ASSIGNMENT.sub(lambda found: _if_wanted(context, found), word))
        elif _gpu_assignments(word):
            kept.append(f'"_ {" ".join(_gpu_assignments(word))}"')
        elif formats.has_a_rare_escape(word):
            kept.append("_=\\$")
        elif kept and name == "":
            kept.append("=")
    return " ".join(kept) or None


def slurm_conf(context: Context, path: str, text: str) -> str:
    lines: dict[int, str] = {}
    for line in slurm.lines(text):
        words = [f"{key}={_slurm_value(context, key, value)}" for key, value in line.settings.items()]
        if line.include:
            context.slurm_files.add(posixpath.basename(line.include))
            words = ["Include", line.include]
        is_odd = line.rest or not line.is_followed or (len(words) > 1 and path.endswith("/cgroup.conf"))
        if (
            is_odd
            or line.include
            or "gres" in posixpath.basename(path)
            or any(map(_SLURM_KEYS.fullmatch, line.settings))
        ):
            rest = ["\ufeff_" if line.rest.startswith("\ufeff") else "_"] if line.rest else []
            lines[line.number] = " ".join([*words, *rest, *([] if line.is_followed else ["_+=_"])])
    return as_lines(lines.get(number, "") for number in range(1, max(lines, default=0) + 1))


def _slurm_value(context: Context, key: str, value: str) -> str:
    if key in ("nodename", "nodehostname"):
        value = context.names.host(value)
    elif not _SLURM_KEYS.fullmatch(key):
        value = "_"
    return value if value and not re.search(r"\s", value) else f'"{value}"'


def of_gpu_software(_context: Context, _path: str, text: str) -> str:
    """For a file that only its path shows to concern GPUs."""

    def kept(line: str) -> str:
        assigned = re.findall(r"(?<![\w-])([A-Z_][A-Z0-9_]*)=(\S*)", line)
        is_private = SECRET.search(line) or not all(is_for_gpus(*pair) for pair in assigned)
        return "" if is_private else line.partition("#")[0]

    return lines_of(text, kept)
