"""Readings of which any may hang in the kernel, where no signal ends it. One that hangs holds up no other.

One child process makes them in turn, which costs a healthy host one fork. Once it is late, each that it has not
reached gets a child of its own. The children have the caller's rights, so their answers are trusted.
"""

from __future__ import annotations

import io
import os
import pickle
import select
import time
from functools import partial
from typing import Callable, Generic, Mapping, TypeVar

from . import tap
from .bounded import end, start
from .host import Host

_Value = TypeVar("_Value")
_SECONDS_IN_TURN = 0.2


def answers_about(host: Host, seconds: float, readings: Mapping[str, Callable[[], _Value]]) -> dict[str, _Value]:
    """As `answers`. A capture gets what the children have read, and which readings were late."""
    capture, recorder = host.capture, tap.recorder
    if capture:
        return {name: read() for name, read in readings.items() if not capture.answer("late", name, bool)}
    if not recorder:
        return answers(seconds, readings)
    found = answers(seconds, {name: partial(recorder.apart, read) for name, read in readings.items()})
    recorder.notes += [note for _value, notes in found.values() for note in notes]
    for name in readings.keys() - found.keys():
        recorder.note("late", name, True)
    return {name: value for name, (value, _notes) in found.items()}


def answers(seconds: float, readings: Mapping[str, Callable[[], _Value]]) -> dict[str, _Value]:
    """By its name, what each reading returns in time. What one raises is raised here."""
    if not readings:
        return {}
    started, readers = time.monotonic(), _Readers(readings)
    try:
        readers.start(list(readings))
        readers.listen(started + _SECONDS_IN_TURN)
        for name in [name for name in readings if name not in readers.values][1:]:
            readers.start([name])
        readers.listen(started + seconds)
    finally:
        readers.close()
    return readers.values


class _Readers(Generic[_Value]):
    def __init__(self, readings: Mapping[str, Callable[[], _Value]]) -> None:
        self._readings = readings
        self._children: list[int] = []
        self._unread: dict[int, bytes] = {}  # by each open pipe, the start of its next answer
        self.values: dict[str, _Value] = {}

    def start(self, names: list[str]) -> None:
        try:
            child, pipe = start(lambda pipe: self._send(names, pipe))
        except BlockingIOError:  # the account may have no more processes
            self.values.update({name: self._readings[name]() for name in names})
            return
        self._children.append(child)
        self._unread[pipe] = b""

    def listen(self, deadline: float) -> None:
        """What has arrived is taken also after the deadline, since this process may be the one that is late."""
        while len(self.values) < len(self._readings):
            ready = select.select(list(self._unread), [], [], max(deadline - time.monotonic(), 0))[0]
            if not ready:
                return
            for pipe in ready:
                self._receive(pipe)

    def close(self) -> None:
        for pipe in self._unread:
            os.close(pipe)
        end(self._children)

    def _send(self, names: list[str], pipe: int) -> None:
        with open(pipe, "wb") as stream:
            for name in names:
                try:
                    stream.write(pickle.dumps((name, self._readings[name](), None)))
                except Exception as error:
                    stream.write(pickle.dumps((name, None, error)))
                stream.flush()

    def _receive(self, pipe: int) -> None:
        chunk = os.read(pipe, 1 << 16)
        if not chunk:
            del self._unread[pipe]
            os.close(pipe)
            return
        self._unread[pipe] += chunk
        while self._unread[pipe]:
            stream = io.BytesIO(self._unread[pipe])
            try:
                name, value, error = pickle.load(stream)
            except (EOFError, pickle.UnpicklingError):  # the rest is yet to come
                return
            if error:
                raise error
            self.values[name], self._unread[pipe] = value, stream.read()
