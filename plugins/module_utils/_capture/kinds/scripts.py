"""What is kept of a shell's file: the commands that bear on GPUs, under their conditions and at their lines.

It is written anew from its syntax, so comments, here-documents and redirections never get in.
"""

from __future__ import annotations

import posixpath
import re
from typing import Iterator, NamedTuple, Sequence

from ..._formats.errors import FormatError
from ..._formats.syntax import sh, sh_words
from ..._formats.syntax.sh_tokens import Unparsed
from ..._formats.text.command_lines import of_shell, sets_variables_unseen, unwrap
from ..._formats.text.environment import NAME, unquoted
from ..._model import known_programs
from ..._probe.places.environment import GPU_VARIABLE
from . import boot_files
from .relevance import GPU_WORD, OMITTED, SECRET, Context, as_lines

_SHELLS = r"(?:ba|da|z|k)?sh"
_OF_A_LOGIN = re.compile(r"/etc/profile\.d/.*|.*(?:profile|bashrc|bash_\w+|zshrc|zshenv)")
_STEERS = ("return", "exit", "set", "cd", "!", "shift")  # they count where something else in the file does
_TAKES_A_PATH = re.compile(rf"\.|\\\.|source|cd|for|case|python[0-9.]*t?|{_SHELLS}|gpulab-rocm|conda|(?:micro)?mamba")
_BUILT_IN = ("true", "false", ":", "echo", "printf", "read", "eval", "shopt", "tty", "trap", "let")
_HARMLESS = re.compile(
    r"run|activate|base|load|add|avail|av|list|show|spider|use|unuse|whatis|env|in|cpu|keep-groups|allexport|\+[A-Za-z]{1,4}|[01]|\$[@*]|\]\]?|!|&&|\|\||==?|!="
)
_OF_THE_SHELL = re.compile(r"\$\{?(?:[-0]|PS1|BASH|ZSH_|POSIXLY_|SHELL\b|TERM\b)")
_FINDS_ITS_FOLDER = re.compile(r"\$\( ?(?:cd|dirname|readlink|realpath|pwd)\b|`dirname")
_ANY_SUBSTITUTION = re.compile(r"\$\(|`|<\(")
_NARROWING = {option for known in known_programs.KNOWN for way in known.spreads_unless for option in way.options}
_QUOTES = r"""["'\\]"""
_NO, _WEAK, _STRONG = range(3)


class _Kept(NamedTuple):
    words: list[str]
    weight: int


def script(context: Context, path: str, text: str) -> str:
    first = first_line(context, text)
    if first and not re.search(rf"\b{_SHELLS}\b", first):
        return f"{first}\n"
    nodes: list[sh.Node] = []
    broken = ""
    try:
        for node in sh.commands(text.lstrip("\ufeff") if first else text):
            nodes.append(node)
    except Unparsed as error:
        broken = f'\n" {" ".join(_gpu_variables(error.rest))}\n'
    writer = _Writer(context, keeps_every_command=path.startswith("/etc/default/grub"), line=2 if first else 1)
    least = _STRONG if _OF_A_LOGIN.fullmatch(path) else _WEAK
    body = writer.block(nodes) if writer.weight(nodes) >= least else ""
    if (
        (body or writer.keeps_every_command)
        and any(sh_words.only_for_bash(text))
        and not any(sh_words.only_for_bash(body))
    ):
        body += "\n[[ _ ]]"  # which dash does not take either
    return as_lines(filter(None, [first, body + broken]))


def first_line(context: Context, text: str) -> str:
    line = text.lstrip("\ufeff").partition("\n")[0]
    return f"#!{' '.join(command(context, line[2:].split()))}" if line.startswith("#!") else ""


def command_line(context: Context, line: str) -> str:
    """For one that is kept in any case, such as a unit's."""
    try:
        nodes = list(sh.commands(line))
    except Unparsed:
        nodes = []
    is_plain = len(nodes) == 1 and isinstance(nodes[0], sh.Simple)
    words = (
        nodes[0].words
        if is_plain and isinstance(nodes[0], sh.Simple)
        else line.replace('"', "").replace("'", "").split()
    )
    return context.reads(" ".join(command(context, words)))


def command(context: Context, words: Sequence[str]) -> list[str]:
    """The wrappers, the program, and of its arguments those that a probe follows. Each other word leaves a `_`."""
    words = _with_splits_made(words)
    start = _start_of(words)
    name = posixpath.basename(unquoted("".join(words[start : start + 1])))
    takes_a_path = bool(_TAKES_A_PATH.fullmatch(name)) or "$" in name
    its_script, is_text = of_shell(words[start + 1 :]) if re.fullmatch(_SHELLS, name) else (None, False)
    kept = []
    for at, (before, word) in enumerate(zip(["", *words], words)):
        is_a_wrapper = at < start and "=" not in word and not unwrap([unquoted(word)]).words
        if at > start and word == its_script and is_text:
            inner = script(context, "text.sh", unquoted(word)).strip() or OMITTED
            kept.append(f"'{inner}'" if "'" not in inner else f'"{inner}"')
        elif at == start or is_a_wrapper or (at > start and word == its_script):
            kept.append(_without_commands(word))
        else:
            is_the_operand = its_script is None and (name == "for" or _is_the_operand(words[start + 1 : at]))
            kept.append(_argument(context, name, before, word, takes_a_path and at > start and is_the_operand))
    return kept


def _with_splits_made(words: Sequence[str]) -> list[str]:
    """`env -S 'A=1 bash'` is `env A=1 bash`."""
    for at, (program, option, text) in enumerate(zip(words, words[1:], words[2:])):
        if program.endswith("env") and option in ("-S", "--split-string"):
            return [*words[: at + 1], *unquoted(text).split(), *words[at + 3 :]]
    return list(words)


def _is_the_operand(earlier: Sequence[str]) -> bool:
    return all(word.startswith("-") or word in ("run", "activate") for word in earlier)


def _start_of(words: Sequence[str]) -> int:
    """Where the program stands, behind its wrappers."""
    try:
        return max(0, len(words) - len(unwrap(list(map(unquoted, words))).words))
    except FormatError:
        return 0


def _argument(context: Context, program: str, before: str, word: str, is_a_path: bool) -> str:
    plain = unquoted(word)
    if before.startswith("-") and "=" not in before and SECRET.search(before):
        return "_"
    assigned = re.match(f"(?:--env=)?({NAME})\\+?=(.*)", plain, re.DOTALL)
    if assigned:
        return _without_commands(word) if context.wants(assigned[1], assigned[2]) else "_=_"
    if program == "eval" and sh_words.is_computed(plain):
        return _without_commands(word if _ANY_SUBSTITUTION.search(word) else f"$({plain})")
    if " " in plain and not _ANY_SUBSTITUTION.search(plain) and _gpu_variables(plain):
        return f'"{" ".join(filter(_is_about_a_variable, re.sub(_QUOTES, "", plain).split()))}"'
    if plain.startswith("-") and "\n" not in plain and before not in _NARROWING:
        return _option(context, word, plain)
    is_an_image = program in ("docker", "podman") and re.fullmatch(r"[\w./-]+(?::[\w.-]+)?", plain) and "/" in plain
    is_slurms = program == "slurmd" and re.fullmatch(
        "-[bcDMsvZ]*[Nf]|\\$\\{?SLURMD_OPTIONS\\}?", plain if "$" in plain else before
    )
    is_followed = is_a_path or is_an_image or is_slurms or before in _NARROWING or _HARMLESS.fullmatch(plain)
    return _without_commands(word) if is_followed or _names_something(context, plain) else "_"


def _is_about_a_variable(word: str) -> bool:
    """For the words of a text that is printed or evaluated."""
    return word in ("export", "unset") or bool(GPU_VARIABLE.fullmatch(word.partition("=")[0]))


def _option(context: Context, word: str, plain: str) -> str:
    option, sign, value = plain.partition("=")
    if plain.startswith("-u") and GPU_VARIABLE.fullmatch(plain[2:]):
        return f"-u {plain[2:]}"
    if not re.fullmatch(r"-[A-Za-z0-9]{0,5}|--[\w-]*", option) or SECRET.search(option):
        return "--_=_" if sign else "-_"
    is_followed = not sign or _HARMLESS.fullmatch(value) or _names_something(context, value)
    return _without_commands(word) if is_followed else f"{option}=_"


def _names_something(context: Context, word: str) -> bool:
    is_one_name = re.fullmatch(r"[\w$/{}.:,=@+*~-]+", word) and "://" not in word
    is_known = GPU_VARIABLE.fullmatch(word) or GPU_WORD.search(word) or known_programs.at(word.partition(".")[0])
    return bool(is_one_name and (is_known or posixpath.basename(word) in context.files))


def _without_commands(word: str) -> str:
    """What a substitution runs is left out, unless that only finds the script's folder."""
    starts = [found.start() for found in _ANY_SUBSTITUTION.finditer(word)]
    if all(_FINDS_ITS_FOLDER.match(word, at) for at in (starts[:1] if "`" in word else starts)):
        return word
    end = max(word.rfind(")"), word.rfind("`"), starts[0]) + 1
    of_conda = re.findall(r"(?:conda|mamba|pyenv)(?=\S* (?:shell|init|virtualenv-init))", word)
    inner = " ".join([f"{of_conda[0]} shell" if of_conda else OMITTED, *_gpu_variables(word[starts[0] : end])])
    before, after = (re.sub("[\"'`()]", "", part) for part in (word[: starts[0]], word[end:]))
    return f"{before}{'<' if word[starts[0]] == '<' else '$'}({inner}){after}"


def _gpu_variables(text: str) -> list[str]:
    return list(dict.fromkeys(filter(GPU_VARIABLE.fullmatch, re.findall(NAME, text))))


def _units(nodes: Sequence[sh.Node]) -> Iterator[list[sh.Node]]:
    """Each command with the branches that depend on it."""
    unit: list[sh.Node] = []
    for node in nodes:
        goes_on = isinstance(node, sh.Branch) or (isinstance(node, sh.Simple) and node.words == ["!"])
        if unit and not goes_on:
            yield unit
            unit = []
        unit.append(node)
    yield from [unit] if unit else []


class _Writer:
    def __init__(self, context: Context, keeps_every_command: bool, line: int) -> None:
        self._context, self.keeps_every_command = context, keeps_every_command
        self._line = line
        self._kept: dict[int, _Kept] = {}

    def weight(self, nodes: Sequence[sh.Node]) -> int:
        return max(map(self._weight, nodes), default=_NO)

    def _weight(self, node: sh.Node) -> int:
        if isinstance(node, sh.Branch):
            return self.weight([*node.then, *node.otherwise])
        if isinstance(node, sh.Function):
            calls = self._context.functions.intersection(re.findall(r"[\w.:-]+", node.text)) - {node.name}
            if _gpu_variables(node.text) or calls or self.keeps_every_command:
                self._context.functions.add(node.name)
                return _STRONG
            return _NO
        return _NO if node.words == ["!"] else self._simple(node).weight

    def block(self, nodes: Sequence[sh.Node], is_inner: bool = False) -> str:
        """The last command of an inner block stays, since a branch may depend on its status."""
        units = list(_units(nodes))
        kept = [self._unit(unit) for unit in units if self.weight(unit) or (is_inner and unit is units[-1])]
        text = "".join(unit if unit.startswith("\n") or not at else f"; {unit}" for at, unit in enumerate(kept))
        return text or ":" * is_inner

    def _unit(self, unit: list[sh.Node]) -> str:
        head, *rest = unit
        gap = "\n" * max(0, head.line - self._line) if isinstance(head, sh.Simple) else ""
        self._line += len(gap)
        text = self._head(head)
        self._line += text.count("\n")
        for node in rest:
            text = self._with_branch(text, node) if isinstance(node, sh.Branch) else f"! {{ {text}; }}"
        return gap + text

    def _head(self, node: sh.Node) -> str:
        if isinstance(node, sh.Function):
            called = sorted(self._context.functions.intersection(re.findall(r"[\w.:-]+", node.text)) - {node.name})
            body = " ".join([OMITTED, *called, *_gpu_variables(node.text)])
            return f"{node.name}() {{ {body}; }}" if node.name in self._context.functions else ":"
        if isinstance(node, sh.Branch) or not node.words:
            return "( : )"
        return self._context.reads(" ".join(self._simple(node).words))

    def _with_branch(self, text: str, branch: sh.Branch) -> str:
        if branch.otherwise and not branch.then:
            return f"{text} || {{ {self.block(branch.otherwise, True)}; }}"
        then = self.block(branch.then, True)
        if text.startswith("for ") and " do " not in text:
            return f"{text}; do {then}; done"
        if text.startswith("case ") and not text.endswith("esac"):
            return f"{text} in *) {then};; esac"
        if branch.otherwise:
            return f"if {text}; then {then}; else {self.block(branch.otherwise, True)}; fi"
        return f"{text} && {{ {then}; }}"

    def _simple(self, node: sh.Simple) -> _Kept:
        if id(node) not in self._kept:
            self._kept[id(node)] = self._reduced(_with_splits_made(node.words)) if node.words else _Kept([], _NO)
        return self._kept[id(node)]

    def _reduced(self, words: list[str]) -> _Kept:
        builtin = sh_words.as_builtin(words)
        if sh_words.only_assigns(words):
            return self._assignments([], words)
        if builtin.name in ("export", "readonly", "declare", "typeset", "local", "unset"):
            return self._assignments(words[: len(words) - len(builtin.operands)], builtin.operands)
        if builtin.name in sh_words.TESTS:
            return _Kept(_test(words), _NO)
        kept = command(self._context, words)
        if builtin.name in ("for", "case"):
            return _Kept(kept, _STRONG if _gpu_variables(" ".join(words[1:2])) else _NO)
        weight = self._weight_of_a_command(words, kept)
        if weight:
            return _Kept(
                kept if weight == _STRONG or builtin.name != "set" or words[1:2] != ["--"] else ["set"], weight
            )
        of_the_shell = " ".join(words) if builtin.name in ("shopt", "tty") else ""
        return _Kept([of_the_shell or (builtin.name if builtin.name in _BUILT_IN else OMITTED)], _NO)

    def _weight_of_a_command(self, words: list[str], kept: list[str]) -> int:
        start = _start_of(words)
        program = unquoted("".join(words[start : start + 1]))
        name, files = posixpath.basename(program), self._context.files
        operand = posixpath.basename(unquoted("".join(words[start + 1 : start + 2])))
        if name in (".", "source") and (operand in files or re.search("[$*]", operand)):
            return _STRONG
        is_of_gpus = name not in ("echo", "printf", "alias") and GPU_WORD.search(" ".join(kept))
        is_followed = name in self._context.functions or name in ("conda", "mamba", "micromamba")
        if is_of_gpus or is_followed or _gpu_variables(" ".join(kept)) or self.keeps_every_command:
            return _STRONG
        may_start = name in files or "$" in program or "exec" in words[:start] or name in (".", "source")
        return _WEAK if may_start or name in _STEERS or sets_variables_unseen(words) else _NO

    def _assignments(self, before: list[str], operands: list[str]) -> _Kept:
        kept = []
        for word in operands:
            name, sign, value = word.strip("\"'").partition("=")
            if self.keeps_every_command and re.match("[\u2018-\u201f]", value):
                kept.append(f"_={value[0]}")
            elif name.startswith("GRUB_CMDLINE"):
                kept.append(f"{name}{sign}{boot_files.in_its_quotes(self._context, word.partition('=')[2])}")
            elif self._context.wants(name.rstrip("+"), value) or _gpu_variables(name) or (not sign and "$" in name):
                kept.append(_without_commands(word))
        if not kept:
            return _Kept([":"], _NO)
        is_for_gpus = any("=" in word or "$" not in word for word in kept)
        return _Kept([*before, *kept], _STRONG if is_for_gpus else _WEAK)


def _test(words: list[str]) -> list[str]:
    """What is compared is left out. A probe answers only a test of a path, or of whether a value is empty."""
    kept = words[:1]
    for before, word in zip(words, words[1:]):
        is_asked_about = before in (*sh_words.TESTS_OF_A_PATH, "-n", "-z") or _OF_THE_SHELL.search(word)
        is_syntax = re.fullmatch("-[a-z]{1,2}", word) or _HARMLESS.fullmatch(word)
        kept.append(_without_commands(word) if is_syntax or (is_asked_about and not SECRET.search(word)) else "_")
    return kept
