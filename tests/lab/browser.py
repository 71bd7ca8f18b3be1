"""Drives a real Chromium over its DevTools pipe, with a mouse and a keyboard. It opens no port, and resolves no name."""

from __future__ import annotations

import base64
import json
import os
import select
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from .podman import LabError

_CHROMIUM = [
    "chromium", "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
    "--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND", "--remote-debugging-pipe",
    *(["--no-sandbox"] if os.geteuid() == 0 else []),
]  # fmt: skip
_ON_PIPES_3_AND_4 = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh"]
_SECONDS = 300


class Browser:
    def __init__(self, requests: IO[bytes], answers: IO[bytes]) -> None:
        self._requests, self._answers = requests, answers
        self._unread = bytearray()
        self._number = 0
        self._session: dict[str, str] = {}
        self._events: list[dict[str, Any]] = []
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", flatten=True, **target)
        self.call("Page.enable")
        self.call("Runtime.enable")

    def call(self, method: str, **parameters: object) -> Any:
        self._number += 1
        request = {"id": self._number, "method": method, "params": parameters, **self._session}
        self._requests.write(json.dumps(request).encode() + b"\0")
        self._requests.flush()
        while (answer := self._read()).get("id") != self._number:
            self._events.append(answer)
        if "error" in answer:
            raise LabError(f"{method}: {answer['error']}")
        return answer["result"]

    def _read(self) -> dict[str, Any]:
        """A script of the page that raises fails the test."""
        while b"\0" not in self._unread:
            is_ready = select.select([self._answers], [], [], _SECONDS)[0]
            data = os.read(self._answers.fileno(), 1 << 20) if is_ready else b""
            if not data:
                raise LabError("Chromium does not answer.")
            self._unread += data
        text, _end, self._unread = self._unread.partition(b"\0")
        message: dict[str, Any] = json.loads(text)
        if message.get("method") == "Runtime.exceptionThrown":
            raise LabError(str(message["params"]))
        return message

    def _go(self, method: str, until: tuple[str, ...], **parameters: object) -> None:
        self._events.clear()
        self.call(method, **parameters)
        while not any(event.get("method") in until for event in self._events):
            self._events.append(self._read())

    def visit(self, url: str) -> None:
        self._go("Page.navigate", ("Page.loadEventFired",), url=url)

    def open(self, page: Path, address: str = "", width: int = 1280, scheme: str = "light", media: str = "") -> Browser:
        self.visit("about:blank")
        size = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": width < 600}
        self.call("Emulation.setDeviceMetricsOverride", **size)
        self.call(
            "Emulation.setEmulatedMedia", media=media, features=[{"name": "prefers-color-scheme", "value": scheme}]
        )
        self.visit(page.as_uri() + address)
        return self

    def back(self) -> None:
        history = self.call("Page.getNavigationHistory")
        ends = ("Page.loadEventFired", "Page.navigatedWithinDocument")
        self._go("Page.navigateToHistoryEntry", ends, entryId=history["entries"][history["currentIndex"] - 1]["id"])
        self.value("new Promise(done => setTimeout(done))")

    def value(self, script: str) -> Any:
        answer = self.call("Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True)
        if "exceptionDetails" in answer:
            raise LabError(str(answer["exceptionDetails"]))
        return answer["result"].get("value")

    def each(self, selector: str, expression: str = "e.innerText") -> Any:
        """For each element `e` that can be seen."""
        found = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return self.value(f"{found}.filter(e => e.checkVisibility()).map(e => {expression})")

    def click(self, selector: str) -> None:
        x, y = self.value(f"""{{
            const element = document.querySelector({json.dumps(selector)});
            element.scrollIntoView({{block: "center"}});
            const box = element.getBoundingClientRect();
            [box.x + box.width / 2, box.y + box.height / 2];
        }}""")
        for kind in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)

    def type(self, selector: str, text: str) -> None:
        """In place of what the field holds."""
        self.click(selector)
        self.value("document.activeElement.select()")
        self.call("Input.insertText", text=text)

    def printed(self) -> str:
        """The text on its A4 pages."""
        pdf = base64.b64decode(self.call("Page.printToPDF", paperWidth=8.27, paperHeight=11.69)["data"])
        return subprocess.run(
            ["pdftotext", "-raw", "-", "-"], input=pdf, capture_output=True, check=True
        ).stdout.decode()

    def picture(self) -> bytes:
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])


@contextmanager
def chromium(profile: Path) -> Iterator[Browser]:
    """It ends when its pipe is closed."""
    command = [*_ON_PIPES_3_AND_4, *_CHROMIUM, f"--user-data-dir={profile}"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdin
        assert process.stdout
        yield Browser(process.stdin, process.stdout)
