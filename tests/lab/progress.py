"""Shows that a long, silent step is still going."""

from __future__ import annotations

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress(title: str, detail: Callable[[], str] = str) -> Iterator[None]:
    started, finished = time.monotonic(), threading.Event()

    def tick() -> None:
        while not finished.wait(20):
            print(f"    ... {time.monotonic() - started:.0f} s {detail()}", file=sys.stderr, flush=True)

    print(f"==> {title}", file=sys.stderr, flush=True)
    threading.Thread(target=tick, daemon=True).start()
    try:
        yield
    finally:
        finished.set()
