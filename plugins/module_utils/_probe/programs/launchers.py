"""From a script, or a unit's command, to the program that it starts. Nothing is run."""

from __future__ import annotations

import posixpath
import re
from typing import ContextManager, Iterator, Mapping, NamedTuple

from ..._formats.binary import elf
from ..._formats.errors import FormatError, Inconclusive
from ..._formats.text import command_lines
from ..._formats.text.command_lines import Command, unwrap
from ..._formats.text.environment import Assignment
from ..._formats.text.shell import NOT_FOLLOWED, RUNS, Shell
from ..._model import known_programs
from ..._model.managed import MARK
from ..._model.places import Setting
from ..._model.scope import Scope
from ..fs.host import Host
from ..fs.rights import ROOT_ALONE, Writers
from ..fs.walk import can_exist
from ..places import environment
from ..places.environment import COST_OF_A_FILE, MAX_SIZE_IN_A_PROGRAM, USUAL_PATH
from . import sandboxes

_MAX_FILES = 32
_COST_OF_A_LOOKUP = 32
_SHELLS = ("sh", "bash", "dash", "zsh", "ksh")
_CONDAS = ("conda", "mamba", "micromamba")
_SYSTEM_FOLDERS = ("/usr/bin", "/usr/sbin", "/bin", "/sbin")
_CONDA_IN_A_HOME, _CONDA_FOR_ALL = ("*/envs", ".conda/envs"), "/opt/*/envs"
_NOT_FOUND = "the program or the interpreter that it starts cannot be found"
_ONLY_A_SHELL_KNOWS = re.compile(r"[$`*?]")
_EXPORTS_AN_OUTPUT = re.compile(r"""^[ \t]*(export[ \t]+"?(\$\(|`)|(source|\.)[ \t]+<\()""", re.MULTILINE)
_SETS_UP_A_TOOL = re.compile(r"/(conda|mamba|lmod|modules)\.sh$|/(?i:l?mod|modules?)(/[^/]+)?/init/\w+$")
_JSON_TEXT = re.compile(r'"(\w+)": ?"([^"\\]*)"')
PYTHON = re.compile(r"python[0-9.]*t?")
# The usual ways in which a script finds its own folder. `file/..` leads there, since paths are followed part by part.
_OWN_FOLDER = (
    (r"\$\{0%/\*\}|\$\{BASH_SOURCE(?:\[0\])?%/\*\}", "${SELF_}/.."),
    (r"\$0|\$\{0\}|\$BASH_SOURCE|\$\{BASH_SOURCE(?:\[0\])?\}", "${SELF_}"),
    (r"\$\(pwd\)", "${PWD}"),
    (r'\$\( ?(?:readlink -[fem]|realpath) (?:-- )?"?([^"()\s]{1,200})"? ?\)', r"\1"),
    (r'(?:\$\( ?|`)dirname (?:-- )?"?([^"()`\s]{1,200})"? ?[)`]', r"\1/.."),
    (r'\$\( ?cd (?:-- |-P )?"?([^"()\s]{1,200})"?[^()\n]{1,40}pwd(?: -P)? ?\)', r"\1"),
)


class Launch(NamedTuple):
    """A program, with what was set on the way to it."""

    program: str
    settings: tuple[Setting, ...] = ()
    writers: Writers = ROOT_ALONE  # who had a say in it
    through_run: bool = False
    is_known: bool = False  # a known program is on the way to it, or is what Python runs
    sees_home: bool = True  # False for a Python that is told to pass over the packages there
    is_followed: bool = True  # False where `program` is a script that could not be
    unseen: str | None = None  # a step on the way that may set any variable, with its file

    def variables(self, inherited: Mapping[str, str]) -> dict[str, str]:
        last = {**inherited, **{setting.name: setting.value for setting in self.settings}}
        return {name: value for name, value in last.items() if value is not None}


class _Step(NamedTuple):
    """A command of a script, with what was set before it."""

    command: Command
    file: str
    variables: dict[str, str]
    settings: tuple[Setting, ...]
    unseen: str | None


def on_path(host: Host, name: str, variables: Mapping[str, str]) -> str | None:
    folders = variables.get("PATH", USUAL_PATH).replace("$PATH", USUAL_PATH).split(":")
    paths = (f"{folder}/{name}" for folder in folders if folder.startswith("/") and can_exist(f"{folder}/{name}"))
    return next((path for path in paths if host.exists(path) and not host.is_dir(path)), None)


def can_be_started(host: Host, path: str) -> bool:
    status = host.stat(path)
    return bool(status and status.st_mode & 0o111)


class Follower:
    """Follows one chain of scripts, within one budget."""

    def __init__(self, host: Host, variables: Mapping[str, str], scope: Scope) -> None:
        self._host, self._scope = host, scope
        self._shell = Shell({"PATH": USUAL_PATH, **variables})
        self._settings: tuple[Setting, ...] = ()
        self._unseen: str | None = None
        self._writers, self._files_left = ROOT_ALONE, _MAX_FILES

    def file(self, path: str) -> Launch:
        """A folder or a binary leads to itself, and a sandbox's stub to the application."""
        path = sandboxes.contents(self._host, path)
        with self._on_the_word_of(path):
            if self._host.is_dir(path) or not self._is_text(path):
                return Launch(self._tidy(path), self._settings, self._writers, unseen=self._unseen)
            text = self._text(path)
            interpreter = text.partition("\n")[0][2:].split() if text.startswith("#!") else []
            if not interpreter and not path.endswith(".sh"):
                error = Inconclusive if path.endswith(".py") or can_be_started(self._host, path) else FormatError
                raise error("it is neither a 64-bit program nor a script with a #! line")
            words = self._enter(unwrap(interpreter or ["sh"]), path)
            return self._script(text, path) if words and posixpath.basename(words[0]) in _SHELLS else self._run(words)

    def words(self, words: list[str], file: str) -> Launch:
        """A command that no shell reads first."""
        self._spend_a_file()
        with self._on_the_word_of(file):
            return self._run(self._enter(unwrap(words), file))

    def command(self, line: str, file: str) -> Launch:
        with self._on_the_word_of(file):
            return self._script(f"exec {line}", file)

    def activated(self, prefix: str) -> Launch:
        """People put their variables into the files that activate an environment."""
        with self._on_the_word_of(prefix):
            self._activate(prefix)
        return Launch(prefix, self._settings, self._writers)

    def _on_the_word_of(self, path: str) -> ContextManager[None]:
        """Whoever can write a file on the way has a say in all that follows."""
        self._writers |= self._host.writers(path)
        return self._host.on_the_word_of(self._writers)

    def _script(self, text: str, path: str) -> Launch:
        """What it starts is what it ends in: its last `exec`, or else its last command that is no system tool."""
        steps = list(self._steps(text, path))
        replacing = [step for step in steps if step.command.replaces]
        for step in reversed(replacing or steps):
            self._shell.variables, self._settings, self._unseen = step.variables, step.settings, step.unseen
            words = self._enter(step.command, step.file)
            program = self._locate(words[0])
            if program and (replacing or _is_worth_following(program)):
                return self._run(words)
        if replacing and _is_a_fixed_path(replacing[-1].command.words[0]):
            raise FormatError(_NOT_FOUND)
        raise Inconclusive("which program it starts cannot be told without running it")

    def _enter(self, command: Command, file: str) -> list[str]:
        """Does what the command's wrappers do, and returns its words."""
        dropped = [] if command.inherits else [name for name in self._shell.variables if name not in ("PWD", "SELF_")]
        for name, value in (*dict.fromkeys(dropped).items(), *command.assignments):
            self._shell.export(name, value)
            self._set(name, value, file)
        if command.folder:
            self._shell.variables["PWD"] = self._in_folder(command.folder)
        return command.words

    def _run(self, words: list[str]) -> Launch:
        program = self._locate(words[0]) if words else None
        if program is None:
            raise (FormatError if not words or _is_a_fixed_path(words[0]) else Inconclusive)(_NOT_FOUND)
        name, arguments = posixpath.basename(program), words[1:]
        file = self._shell.variables.get("SELF_", program)
        if name == MARK and arguments[:1] == ["run"]:
            return self._run_by_the_command(arguments[1:], file)
        if name in _CONDAS and arguments[:1] == ["run"]:
            return self._run_by_conda(posixpath.dirname(posixpath.dirname(program)), arguments[1:], file)
        if name in _SHELLS:
            return self._run_by_a_shell(program, arguments, file)
        known = known_programs.at(program)
        for variable, value in known.settings_in(arguments) if known else ():
            self._set(variable, value, file)
        launch = self.file(program)
        if PYTHON.fullmatch(name):
            name, sees_home = command_lines.of_python(arguments)
            launch = launch._replace(sees_home=sees_home)
        return launch._replace(is_known=True) if known_programs.at(name) else launch

    def _run_by_a_shell(self, shell: str, arguments: list[str], file: str) -> Launch:
        script, is_text = command_lines.of_shell(arguments)
        if script is None:
            return self.file(shell)
        if is_text:
            self._spend_a_file()
            return self._script(script, file)
        if _ONLY_A_SHELL_KNOWS.search(script) and not self._host.exists(self._in_folder(script)):
            raise Inconclusive(_NOT_FOUND)
        script = self._in_folder(script)
        with self._on_the_word_of(script):
            return self._script(self._text(script), script)

    def _run_by_conda(self, root: str, arguments: list[str], file: str) -> Launch:
        given, command = command_lines.options(arguments, ("-n", "--name", "-p", "--prefix", "--cwd"))
        for option, value in given:
            if value and option != "--cwd":
                self._activate(self._conda_environment(value, root))
        return self.words(command, file)

    def _run_by_the_command(self, arguments: list[str], file: str) -> Launch:
        """What `--like` names is what is meant to compute."""
        like, command = command_lines.of_run(arguments) or (None, [])
        if not command:
            raise FormatError(f"it gives {MARK} run no program")
        launch = self.file(self._locate(like) or self._in_folder(like)) if like else self.words(command, file)
        return launch._replace(through_run=True, unseen=None)

    def _steps(self, text: str, path: str) -> Iterator[_Step]:
        for pattern, plain in _OWN_FOLDER * 2:
            text = re.sub(pattern, plain, text)
        shell = self._shell
        shell.variables["SELF_"] = path
        shell.variables.setdefault("PWD", posixpath.dirname(path))
        if _EXPORTS_AN_OUTPUT.search(text):
            self._lose_sight("$(...)", path)
        for name, value in self._read(text, path, with_commands=True):
            if name != RUNS:
                self._set(name, value, path)
                continue
            command = unwrap((value or "").split("\0"))
            program, *arguments = command.words or [""]
            if program in (".", "source") and arguments:
                yield from self._source(self._in_folder(arguments[0]), arguments[1:], path)
                shell.variables["SELF_"] = path
            elif program == "cd" and arguments:
                shell.variables["PWD"] = self._in_folder(arguments[-1])
            elif command_lines.sets_variables_unseen(command.words):
                self._lose_sight(program, path)
            elif posixpath.basename(program) in _CONDAS and arguments[:1] == ["activate"]:
                self._activate(self._conda_environment(arguments[-1]))
            elif program:
                shell.budget.spend(len(shell.variables) + len(self._settings))
                yield _Step(command, path, dict(shell.variables), self._settings, self._unseen)

    def _lose_sight(self, step: str, path: str) -> None:
        """The step is named without its arguments, which may hold a secret."""
        self._unseen = f"`{step}` in {path}, which may set any variable"
        libraries = self._shell.variables.get("LD_LIBRARY_PATH", "")
        self._shell.budget.spend(len(libraries))
        self._set("LD_LIBRARY_PATH", f"{libraries}:$(not followed)", path)

    def _read(self, text: str, path: str, with_commands: bool = False) -> Iterator[Assignment]:
        """A line about a deciding variable that is not followed leaves the program not known."""
        watch = environment.watch(self._host, self._shell.budget) if re.search(environment.DECIDING, text) else None
        for name, value in self._shell.read(text, with_commands, watch):
            if name == NOT_FOLLOWED:
                mark = environment.not_known(self._host, path, value or "", self._scope)
                yield mark.name, mark.value
            else:
                yield name, value

    def _source(self, path: str, arguments: list[str], by: str) -> Iterator[_Step]:
        self._shell.budget.spend(COST_OF_A_FILE)
        if _SETS_UP_A_TOOL.search(path):
            return
        if not self._host.exists(path):
            if _ONLY_A_SHELL_KNOWS.search(path) or self._host.is_closed(path):
                self._lose_sight("source", by)
            return
        with self._on_the_word_of(path):
            if path.endswith("/bin/activate"):
                prefix = self._tidy(path[: -len("/bin/activate")])
                names_another = arguments and self._host.exists(f"{prefix}/conda-meta")
                self._activate(self._conda_environment(arguments[-1], prefix) if names_another else prefix)
            else:
                yield from list(self._steps(self._text(path), path))

    def _activate(self, prefix: str) -> None:
        self._spend_a_file()
        variables = self._shell.variables
        search = f"{prefix}/bin:{variables.get('PATH', USUAL_PATH)}"
        variables.update(CONDA_PREFIX=prefix, VIRTUAL_ENV=prefix)
        for path in self._matches_in(prefix, "conda-meta/state"):  # `conda env config vars set` writes it
            for name, text in _JSON_TEXT.findall(environment.charged_text(self._host, path, self._shell.budget)):
                self._shell.export(name, text)
                self._set(name, text, path)
        for path in self._matches_in(prefix, "bin/activate", "etc/conda/activate.d/*.sh"):
            for name, value in self._read(environment.charged_text(self._host, path, self._shell.budget), path):
                self._set(name, value, path)
        variables["PATH"] = search

    def _conda_environment(self, name: str, root: str = "") -> str:
        """`root` is that of the conda which is asked, where that is known."""
        if "/" in name:
            return self._in_folder(name)
        if root and name == "base":
            return root
        home = self._in_folder(self._shell.variables.get("HOME", "/root"))
        usual = [*self._matches_in(home, *_CONDA_IN_A_HOME), *self._host.glob(_CONDA_FOR_ALL, private=True)]
        for folder in [f"{root}/envs", *usual] if root else usual:
            path = self._in_folder(f"{folder}/{name}")
            if self._host.exists(path):
                return path
        raise Inconclusive("the conda environment that it activates cannot be found")

    def _matches_in(self, folder: str, *patterns: str) -> list[str]:
        """A folder that is there matches itself alone. Any other could be `*/../*/..`, which has no end of matches."""
        if not self._host.is_dir(folder):
            return []
        return self._host.glob(*(f"{folder}/{pattern}" for pattern in patterns), private=True)

    def _set(self, name: str, value: str | None, path: str) -> None:
        """Only the last value of each counts, and PATH is not needed once the program is found."""
        kept = () if name == "PATH" else tuple(environment.keep([(name, value)], path, self._scope))
        if not kept:
            return
        if environment.is_too_long(kept[0]):
            raise FormatError(f"{name} is too long")
        setting = environment.with_its_guard(self._host, kept[0], self._shell.tested)
        self._settings = (*(each for each in self._settings if each.name != name), setting)
        self._shell.budget.spend(len(self._settings))
        if sum(map(environment.size_in_facts, self._settings)) > MAX_SIZE_IN_A_PROGRAM:
            raise FormatError(f"its GPU variables take more than {MAX_SIZE_IN_A_PROGRAM} characters")

    def _locate(self, word: str) -> str | None:
        if "/" in word:
            path = self._in_folder(word)
            return path if self._host.exists(path) else None
        search = self._shell.variables.get("PATH", USUAL_PATH)
        if environment.is_too_long(Setting("PATH", search, "", False)):
            raise FormatError("PATH is too long")
        self._shell.budget.spend(len(search) + (search.count(":") + 1) * (_COST_OF_A_LOOKUP + len(word)))
        return on_path(self._host, word, self._shell.variables)

    def _in_folder(self, path: str) -> str:
        joined = posixpath.join(self._shell.variables.get("PWD", "/"), path)
        self._shell.budget.spend(_COST_OF_A_LOOKUP + len(joined))
        if not can_exist(joined):
            raise FormatError("it names a path that is too long")
        return joined

    def _tidy(self, path: str) -> str:
        """The last link stays, since it tells whose Python this is."""
        folder, name = posixpath.split(path)
        return f"{self._host.real(folder) or folder}/{name}" if "/." in folder else path

    def _is_text(self, path: str) -> bool:
        with self._host.open(path) as stream:
            head = stream.read(elf.HEADER_BYTES)
        return head.startswith(b"#!") or b"\0" not in head

    def _text(self, path: str) -> str:
        self._spend_a_file()
        text = self._host.read_bytes(path).decode("utf-8-sig", errors="replace")
        self._shell.budget.spend(len(text))
        return text

    def _spend_a_file(self) -> None:
        self._files_left -= 1
        if self._files_left < 0:
            raise Inconclusive(f"it leads through more than {_MAX_FILES} scripts")


def _is_a_fixed_path(word: str) -> bool:
    """Any other word may lead to a program once the script runs, with its own PATH, folder and variables."""
    return word.startswith("/") and not _ONLY_A_SHELL_KNOWS.search(word)


def _is_worth_following(program: str) -> bool:
    folder, name = posixpath.split(program)
    return folder not in _SYSTEM_FOLDERS or name in _SHELLS or bool(known_programs.at(name) or PYTHON.fullmatch(name))
