"""Which variables, words and files concern GPUs. What does not is left out of a capture."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Callable, Iterable, Mapping

from ..._probe.places import path_variables
from ..._probe.places.environment import GPU_VARIABLE, SEARCH_VARIABLES
from .names import Names

OMITTED = "omitted"
GPU_WORD = re.compile(
    r"(?i)(?<![a-z])(?:lib)?(?:rocm|roc[a-z]*(?:blas|fft|rand|solver|sparse)|hip(?:blas|cc|rt)?[a-z]?|hsa|amd[a-z]*|"
    r"radeon|kfd|dri|gfx|gpus?|cuda|nvidia|miopen|rccl|tensile[a-z]*|therock|ggml|o?llama|torch|vulkan|opencl)(?![a-z])"
)
SECRET = re.compile(r"(?i)pass|secret|token|key|auth|cred|login|cookie|session|licen[sc]e|proxy|serial")
_BY_ITS_PREFIX = re.compile(r"(?:HSA|HIP|ROC|AMD_|MIOPEN|RCCL|TENSILE|GGML_|PYTORCH_|TRITON_|GPU_)[A-Z0-9_]{0,64}")
_PLAIN_VALUE = re.compile(r"""["']?(?:[-+0-9.,; ]*|[A-Za-z_:,]{0,40}|[/$].*|.*gfx.*)["']?\s*""", re.DOTALL)
_OF_THE_SHELL = ("PS1", "TERM", "SHELL", "USER", "LOGNAME", "HOSTNAME")  # conditions ask about them
# Probes follow these to programs and to configuration files.
_ON_THE_WAY = re.compile(
    r"HOME|VIRTUAL_ENV|CONDA_PREFIX|TMPDIR|SLURM_CONF|SLURMD_OPTIONS|GRUB_(?:CMDLINE_LINUX\w*|ENABLE_BLSCFG|DEFAULT)|"
    r"autoinstall_all_kernels|mok_(?:certificate|signing_key)|\w+_(?:uki|image)"
)


def is_for_gpus(name: str, value: str | None = None) -> bool:
    """A variable that is known only by its prefix may hold anything, so its value has to look like a setting."""
    if GPU_VARIABLE.fullmatch(name) or name in SEARCH_VARIABLES or _ON_THE_WAY.fullmatch(name):
        return True
    if SECRET.search(name):
        return False
    names_a_path = path_variables.row_of(name) and (path_variables.rocm_in(value or "") or "$" in (value or ""))
    has_the_prefix = _BY_ITS_PREFIX.fullmatch(name) and (
        _PLAIN_VALUE.fullmatch(value or "") or "-offload-" in (value or "")
    )
    return bool(names_a_path or path_variables.paths_in(name, value) or has_the_prefix)


def variables_for_gpus(variables: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in variables.items() if is_for_gpus(name, value)}


@dataclass
class Context:
    """What the files of one capture share. The sets grow as files name one another, until all have been seen again."""

    names: Names
    files: set[str] = field(default_factory=set)  # the base names of those that a probe has looked for and found
    variables: set[str] = field(default_factory=set)  # those that a line which is kept reads
    functions: set[str] = field(default_factory=set)
    variable_files: set[str] = field(default_factory=set)  # patterns, from units
    slurm_files: set[str] = field(default_factory=set)  # base names, from Include

    @property
    def size(self) -> int:
        return sum(map(len, (self.variables, self.functions, self.variable_files, self.slurm_files)))

    def wants(self, name: str, value: str | None = None) -> bool:
        return is_for_gpus(name, value) or (name in self.variables and name not in _OF_THE_SHELL)

    def reads(self, text: str) -> str:
        """Notes the variables in a text that is kept, and returns that."""
        self.variables.update(name for name in re.findall(r"[$@]\{?([A-Za-z_]\w*)", text) if not SECRET.search(name))
        return text


Filter = Callable[[Context, str, str], str]  # from a file's path and its text to what is kept of that


def lines_of(text: str, keep: Callable[[str], str]) -> str:
    """Each line stays at its number, which findings name."""
    kept = "\n".join(map(keep, text.split("\n")))
    return kept if kept.strip("\n") else ""


def matches(pattern: str) -> Filter:
    """Keeps what matches, a line for each."""
    return lambda _context, _path, text: as_lines(found[0] for found in re.finditer(pattern, text, re.MULTILINE))


def as_lines(lines: Iterable[str]) -> str:
    return "".join(f"{line}\n" for line in lines)


def public(keep: Filter) -> Filter:
    """For a filter that lets nothing private through, so that its words need no stand-ins."""

    def taught(context: Context, path: str, text: str) -> str:
        kept = keep(context, path, text)
        context.names.teach(kept)
        return kept

    return taught
