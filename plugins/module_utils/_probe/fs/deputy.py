"""A process that makes system calls for this one, and can be left behind when one of them never returns.

No signal ends a call that a FUSE server has taken, and a thread that is stuck in one keeps its process from exiting.
"""

from __future__ import annotations

import errno
import gc
import os
import signal
from _thread import allocate_lock
from contextlib import suppress
from typing import TYPE_CHECKING, Callable, TypeVar, cast

# Most hosts never need a deputy, so socket and pickle are imported where they are used.
if TYPE_CHECKING:
    from socket import socket

Result = TypeVar("Result")


class NoAnswer(Exception):
    """The call has not returned in time, and the deputy is given up."""


class Deputy:
    """It has the rights that this process had when it was started. The descriptors that it opens are its own."""

    def __init__(self) -> None:
        import pickle
        import socket

        self._line, theirs = socket.socketpair()
        with theirs:
            _start_detached(theirs)
        self._answers = self._line.makefile("rb")
        self._pid: int = pickle.load(self._answers)
        self._one_call = allocate_lock()
        self.is_alive = True

    def call(self, seconds: float, function: Callable[..., Result], *arguments: object) -> Result:
        """`function` is one that a module defines. What it raises is raised here."""
        import pickle
        import socket

        with self._one_call:
            try:
                self._line.settimeout(seconds)
                self._line.sendall(pickle.dumps((function, arguments)), socket.MSG_NOSIGNAL)
                result, error = pickle.load(self._answers)
            except socket.timeout:
                with suppress(OSError):
                    os.kill(self._pid, signal.SIGKILL)
                self._hang_up()
                raise NoAnswer from None
            except (OSError, EOFError, pickle.UnpicklingError):
                self._hang_up()
                raise OSError(errno.EIO, "the process that was reading it has ended") from None
        if error:
            raise error
        return cast(Result, result)

    def _hang_up(self) -> None:
        self.is_alive = False
        self._answers.close()
        self._line.close()


def _start_detached(line: socket) -> None:
    """As a grandchild, so that nobody waits for it: neither this process, nor a program that this one becomes."""
    child = os.fork()
    if child == 0:
        try:
            if os.fork() == 0:
                _serve(line)
        finally:
            os._exit(0)
    with suppress(ChildProcessError):  # SIGCHLD is ignored
        os.waitpid(child, 0)


def _serve(line: socket) -> None:
    """It keeps no other descriptor: ssh would wait for the output to close, and other runs for the lock."""
    import pickle

    gc.disable()  # an inherited object must not close a number that has been given out again
    os.chdir("/")
    for descriptor in {*map(int, os.listdir("/proc/self/fd"))} - {line.fileno()}:
        with suppress(OSError):
            os.close(descriptor)
    line.sendall(pickle.dumps(os.getpid()))
    requests = line.makefile("rb")
    while True:  # until the line is closed, which raises
        function, arguments = pickle.load(requests)
        try:
            answer = pickle.dumps((function(*arguments), None))
        except Exception as error:
            answer = pickle.dumps((None, error))
        line.sendall(answer)
