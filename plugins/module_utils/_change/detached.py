"""Work that goes on when the connection is lost, and the module with it."""

from __future__ import annotations

import os
import pickle
from contextlib import suppress
from typing import Callable, TypeVar

from .._formats.errors import Refused

_Value = TypeVar("_Value")


def run(work: Callable[[], _Value]) -> _Value:
    """In a session of its own, which the signals of sshd and sudo do not reach. Returns or raises what the work does."""
    reading, writing = os.pipe()
    child = os.fork()
    if child == 0:
        try:
            os.close(reading)
            _leave_the_connection()
            _work_and_answer(work, writing)
        finally:
            os._exit(0)
    os.close(writing)
    with open(reading, "rb") as pipe:
        answer = pipe.read()
    os.waitpid(child, 0)
    if not answer:
        raise Refused("The process that did the work was killed. Run again to finish it.")
    value: _Value | Exception = pickle.loads(answer)
    if isinstance(value, Exception):
        raise value
    return value


def _leave_the_connection() -> None:
    os.setsid()
    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1, 2):
        os.dup2(nowhere, stream)


def _work_and_answer(work: Callable[[], object], descriptor: int) -> None:
    try:
        answer = work()
    except Exception as error:  # the parent raises it
        answer = error
    with suppress(BrokenPipeError), open(descriptor, "wb") as pipe:
        pickle.dump(answer, pipe)
