"""From a script, or a unit's command, to the program that it starts. Nothing is run."""

from __future__ import annotations

import posixpath
import re
import shlex
from typing import Iterator, Mapping, NamedTuple

from ..._formats.binary import elf
from ..._formats.errors import FormatError
from ..._formats.text import run_arguments
from ..._formats.text.shell import RUNS, Shell
from ..._model.managed import MARK
from ..._model.places import Setting
from ..._model.scope import Scope
from ..fs.host import Host
from ..fs.rights import ROOT_ALONE, Writers
from ..fs.walk import can_exist
from ..places import environment
from ..places.environment import COST_OF_A_FILE, MAX_SIZE_IN_A_PROGRAM, USUAL_PATH
from ..places.known_programs import is_known_program

_MAX_FILES = 32
_COST_OF_A_LOOKUP = 32
_SHELLS = ("sh", "bash", "dash", "zsh", "ksh")
_SYSTEM_FOLDERS = ("/usr/bin", "/usr/sbin", "/bin", "/sbin")
_CONDA_IN_A_HOME, _CONDA_FOR_ALL = ("*/envs", ".conda/envs"), "/opt/*/envs"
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


class _Command(NamedTuple):
    words: list[str]
    variables: dict[str, str]
    settings: tuple[Setting, ...]


def on_path(host: Host, name: str, variables: Mapping[str, str]) -> str | None:
    folders = variables.get("PATH", USUAL_PATH).replace("$PATH", USUAL_PATH).split(":")
    paths = (f"{folder}/{name}" for folder in folders if folder.startswith("/") and can_exist(f"{folder}/{name}"))
    return next((path for path in paths if host.exists(path) and not host.is_dir(path)), None)


class Follower:
    """Follows one chain of scripts, within one budget."""

    def __init__(self, host: Host, variables: Mapping[str, str], scope: Scope) -> None:
        self._host, self._scope = host, scope
        self._shell = Shell({"PATH": USUAL_PATH, **variables}, launcher=True)
        self._settings: tuple[Setting, ...] = ()
        self._writers, self._files_left = ROOT_ALONE, _MAX_FILES

    def file(self, path: str) -> Launch:
        """A folder or a binary leads to itself."""
        host = self._host
        self._writers |= host.writers(path)
        with host.on_the_word_of(self._writers):
            if host.is_dir(path) or not self._is_text(path):
                return Launch(self._tidy(path), self._settings, self._writers)
            text = self._text(path)
            interpreter = text.partition("\n")[0][2:].split() if text.startswith("#!") else []
            if not interpreter and not path.endswith(".sh"):
                raise FormatError("it is neither a 64-bit program nor a script with a #! line")
            name = next((each for each in interpreter if not re.fullmatch(r"-.*|\S*/env|\w+=.*", each)), "sh")
            return self._script(text, path) if posixpath.basename(name) in _SHELLS else self._run([name])

    def command(self, line: str, file: str) -> Launch:
        self._writers |= self._host.writers(file)
        with self._host.on_the_word_of(self._writers):
            return self._script(f"exec {line}", file)

    def activated(self, prefix: str) -> Launch:
        """People put their variables into the files that activate an environment."""
        self._writers |= self._host.writers(prefix)
        with self._host.on_the_word_of(self._writers):
            self._activate(prefix)
        return Launch(prefix, self._settings, self._writers)

    def _script(self, text: str, path: str) -> Launch:
        """What it starts is what it ends in: its last `exec`, or else its last command that is no system tool."""
        commands = list(self._commands(text, path))
        replacing = [each._replace(words=each.words[1:]) for each in commands if each.words[0] == "exec"]
        for command in reversed(replacing or commands):
            self._shell.variables, self._settings = command.variables, command.settings
            program = self._locate(command.words[0])
            if program and (replacing or _is_worth_following(program)):
                return self._run(command.words)
        raise FormatError("which program it starts cannot be told without running it")

    def _run(self, words: list[str]) -> Launch:
        program, arguments = self._locate(words[0]), [word for word in words[1:] if not word.startswith("-")]
        if program is None:
            raise FormatError("the interpreter in its #! line cannot be found")
        if posixpath.basename(program) == MARK and words[1:2] == ["run"]:
            return self._run_by_the_command(words[2:])
        if posixpath.basename(program) not in _SHELLS or not arguments:
            return self.file(program)
        if any(re.fullmatch("-[a-z]*c", word) for word in words):
            self._spend_a_file()
            return self._script(arguments[0], self._shell.variables.get("SELF_", program))
        script = self._in_folder(arguments[0])
        self._writers |= self._host.writers(script)
        with self._host.on_the_word_of(self._writers):
            return self._script(self._text(script), script)

    def _run_by_the_command(self, words: list[str]) -> Launch:
        """What `--like` names is what is meant to compute."""
        like, command = run_arguments.parse(words) or (None, [])
        if not command:
            raise FormatError(f"it gives {MARK} run no program")
        self._spend_a_file()
        if like:
            launch = self.file(self._locate(like) or self._in_folder(like))
        else:
            launch = self._script(f"exec {shlex.join(command)}", self._shell.variables.get("SELF_", "/"))
        return launch._replace(through_run=True)

    def _commands(self, text: str, path: str) -> Iterator[_Command]:
        for pattern, plain in _OWN_FOLDER * 2:
            text = re.sub(pattern, plain, text)
        shell = self._shell
        shell.variables["SELF_"] = path
        shell.variables.setdefault("PWD", posixpath.dirname(path))
        for name, value in shell.read(text):
            words = (value or "").split("\0")
            if name == ".":
                yield from self._source(self._in_folder(words[0]))
                shell.variables["SELF_"] = path
            elif name != RUNS:
                self._set(name, value, path)
            elif words[0] == "cd" and len(words) > 1:
                shell.variables["PWD"] = self._in_folder(words[-1])
            elif words[:2] == ["module", "load"]:
                libraries = shell.variables.get("LD_LIBRARY_PATH", "")
                shell.budget.spend(len(libraries))
                self._set("LD_LIBRARY_PATH", f"{libraries}:$(module load)", path)
            elif words[0].endswith(("conda", "mamba")) and words[1:2] == ["activate"]:
                self._activate(self._conda_environment(words[-1]))
            else:
                shell.budget.spend(len(shell.variables) + len(self._settings))
                yield _Command(words, dict(shell.variables), self._settings)

    def _source(self, path: str) -> Iterator[_Command]:
        self._shell.budget.spend(COST_OF_A_FILE)
        if not self._host.exists(path) or path.endswith("/conda.sh"):
            return
        self._writers |= self._host.writers(path)
        with self._host.on_the_word_of(self._writers):
            if path.endswith("/bin/activate"):
                self._activate(self._tidy(path[: -len("/bin/activate")]))
            else:
                yield from list(self._commands(self._text(path), path))

    def _activate(self, prefix: str) -> None:
        self._spend_a_file()
        variables = self._shell.variables
        search = f"{prefix}/bin:{variables.get('PATH', USUAL_PATH)}"
        variables.update(CONDA_PREFIX=prefix, VIRTUAL_ENV=prefix)
        for path in self._matches_in(prefix, "bin/activate", "etc/conda/activate.d/*.sh"):
            for name, value in self._shell.read(environment.charged_text(self._host, path, self._shell.budget)):
                self._set(name, value, path)
        variables["PATH"] = search

    def _conda_environment(self, name: str) -> str:
        if "/" in name:
            return self._in_folder(name)
        home = self._in_folder(self._shell.variables.get("HOME", "/root"))
        for folder in [*self._matches_in(home, *_CONDA_IN_A_HOME), *self._host.glob(_CONDA_FOR_ALL, private=True)]:
            path = self._in_folder(f"{folder}/{name}")
            if self._host.exists(path):
                return path
        raise FormatError("the conda environment that it activates cannot be found")

    def _matches_in(self, folder: str, *patterns: str) -> list[str]:
        """A folder that is there matches itself alone. Any other could be `*/../*/..`, which has no end of matches."""
        if not self._host.is_dir(folder):
            return []
        return self._host.glob(*(f"{folder}/{pattern}" for pattern in patterns), private=True)

    def _set(self, name: str, value: str | None, path: str) -> None:
        """Only the last value of each counts, and PATH has served once the program is found."""
        kept = () if name == "PATH" else tuple(environment.keep([(name, value)], path, self._scope))
        if not kept:
            return
        if environment.is_too_long(kept[0]):
            raise FormatError(f"{name} is too long")
        self._settings = (*(each for each in self._settings if each.name != name), *kept)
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
            raise FormatError(f"it leads through more than {_MAX_FILES} scripts")


def _is_worth_following(program: str) -> bool:
    folder, name = posixpath.split(program)
    return folder not in _SYSTEM_FOLDERS or name in _SHELLS or is_known_program(name) or bool(PYTHON.fullmatch(name))
