"""Where a capture listens to the probes, and where its replay answers them. Every command loads this, so it is small.

`Host` needs no help. A probe that goes around it, to a command or a system call, does so through `ask`.
"""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Callable, TypeVar

if TYPE_CHECKING:
    from .capture_index import Capture
    from .recording import Recorder

FOLDER = "gpulab-rocm-capture"  # all that an archive holds lies in it
INDEX = f"{FOLDER}.json"
_Answer = TypeVar("_Answer")

recorder: Recorder | None = None  # while a capture is made, for every Host of the process


def capture_in(root: str) -> str | None:
    """The folder of an unpacked capture: this one, or the one that tar has made in it."""
    if os.path.lexists(f"{root}/{INDEX}") or os.path.basename(os.path.realpath(root)) == FOLDER:
        return root
    inner = f"{root}/{FOLDER}"
    return inner if os.path.lexists(inner) and not os.path.lexists(f"{root}/etc") else None


def reader_of(root: str) -> type | None:
    """The kind of Host that a root needs, unless the plain one will do."""
    if root != "/" and os.path.realpath(root) != "/" and capture_in(root):
        from .replay import CapturedHost

        return CapturedHost
    return recorder.reader if recorder and recorder.root == os.path.realpath(root) else None


def note(question: str, key: str, answer: object) -> None:
    if recorder:
        recorder.note(question, key, answer)


def ask(
    capture: Capture | None, question: str, key: str, kind: type[_Answer], call: Callable[[], _Answer | None]
) -> _Answer | None:
    """Make the call, or in a replay give what it gave then. None if the capture has no answer."""
    if capture:
        return capture.answer(question, key, kind)
    answer = call()
    if answer is not None:
        note(question, key, answer)
    return answer


def digest(parts: object) -> str:
    """For a record. A capture replaces the names among the parts, and so has to make the digest anew."""
    import hashlib  # OpenSSL takes long to load

    made = hashlib.sha256(ascii(parts).encode()).hexdigest()
    note("digest", made, parts)
    return made
