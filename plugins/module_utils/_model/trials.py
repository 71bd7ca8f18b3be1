"""What one run of a program showed."""

from __future__ import annotations

from typing import Literal, Mapping, NamedTuple, Optional, Sequence

TrialResult = Literal["used_gpu", "no_gpu_work", "failed", "unknown"]
Doubt = Literal[
    "sandbox",  # a process could not reach the folder for HIP's log
    "no_log",  # a process of it opened a GPU, and neither HIP's log nor the kernel's counters tell of work
    "graphics",  # the counters show work on the graphics engine alone
    "outsider",  # a GPU was opened meanwhile, by a process that was not seen
    "log_format",  # HIP's log could not be followed in full
]


class Said(NamedTuple):
    """A known message, by its id, with its line and the text around that."""

    message: str
    line: str
    before: str = ""
    onward: str = ""


class Run(NamedTuple):
    result: TrialResult
    status: int | None  # negative for a signal; None for a process that outlived SIGKILL
    timed_out: bool = False
    interrupted: bool = False
    kernels: int = 0  # that HIP sent to a GPU, without its own copies and fills
    targets: Sequence[str] = ()  # what the GPUs that worked passed as
    gpus: Sequence[str] = ()  # their PCI addresses, as far as they are known
    output: str = ""  # the end of it
    errors: Sequence[Said] = ()  # in the output, then in HIP's log
    doubt: Doubt | None = None  # why the result is `unknown`
    gpus_found: int | None = None  # by HIP; None if no process started it
    is_counted_in_full: bool = True
    was_started: bool = True  # if not, `output` says why
    left_running: int = 0  # processes that outlived it, and were ended
    pids: frozenset[int] = frozenset()  # of its processes, as far as they were seen

    @property
    def was_ended(self) -> bool:
        return self.timed_out or self.interrupted


class LastTry(NamedTuple):
    """What is stored of an account's latest `try`. It has none of the program's arguments or output."""

    time: str
    tried: Sequence[str]  # paths
    result: TrialResult
    status: Optional[int] = None
    was_ended: bool = False  # by the time limit, or by Ctrl-C
    kernels: int = 0
    targets: Sequence[str] = ()
    gpus: Sequence[str] = ()
    variables: Mapping[str, str] = {}  # those for GPUs
    steps: Mapping[str, str] = {}  # the result of each, as "torch product"
    error: Optional[str] = None  # the id of the first known message
    causes: Sequence[str] = ()  # their ids, with those of its incidents
