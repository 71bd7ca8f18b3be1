"""Sets one module parameter for the next boot, by whichever means is in charge on the host."""

from __future__ import annotations

import posixpath
from typing import Callable, NamedTuple

from ..._advice.boot.boot_requests import Requests
from ..._formats.errors import Refused
from ..._formats.text.kernel_options import integer
from ..._model.managed import HEADER, MARK
from ..._model.state import Boot, BootKey, BootMethod, BootStep, put
from ..._probe.machine import boot, driver, reboot, system
from ..changes import Changes
from . import initramfs

_NO_IMAGE = "There is no initramfs to rebuild here (no kernel, or no tool for it); only the file was changed."


class Rival(NamedTuple):
    file: str
    value: str


class Configured(NamedTuple):
    reboot_required: bool
    method: BootMethod | None
    competing: list[Rival]
    msg: str


class BootOption:
    """`key` names our files and our entry in the record; `name` is `module.parameter`."""

    def __init__(self, changes: Changes, key: BootKey, name: str, show: Callable[[int], str] = str) -> None:
        self._changes, self._key, self._name, self._show = changes, key, name, show
        self._entry = changes.state.boot.get(key)
        self._last_method = self._entry.method if self._entry else None
        self._modprobe_file = f"/etc/modprobe.d/zz-{MARK}-{key}.conf"
        self._grub_file = f"/etc/default/grub.d/zz-{MARK}-{key}.cfg"
        self._dracut_file = f"/etc/dracut.conf.d/zz-{MARK}-{key}.conf"
        self._others = self._other_sources()
        self.rival = self._others[-1] if self._others else None  # the setting that wins without ours

    def rival_value(self) -> int | None:
        if not self.rival:
            return None
        value = integer(self.rival.value)
        if value is None:
            raise Refused(
                f"{self.rival.file} sets {self._name} to {self.rival.value!r}, which is no number. Correct it first."
            )
        return value

    def configure(self, value: int | None, asked: Requests, replace: bool, default: int | None = None) -> Configured:
        """None takes our setting away. `default` is the module's own value, where that is known."""
        changes = self._changes
        text = None if value is None else self._show(value)
        method = self._method(replace) if text else None
        texts = self._file_texts(method, text)
        steps = self._steps(texts, method, value)
        images = initramfs.to_rebuild(changes) if "initramfs" in steps else []
        initramfs.check_room(changes, images)

        previous = self.rival.value if self.rival and self.rival.on_command_line else None
        entry = Boot(self._name, text, method or self._last_method, previous, asked=dict(asked))
        if steps:
            self._record(entry._replace(pending=sorted(steps)))
        for path, content in texts.items():
            changes.file(path, content)
        for image in images:
            changes.command(*image.command)
        self._update_boot_loader(steps, text if method == "grubby" else previous)
        reboot_required = self._foresee_reboot(method, text, default)
        # A task may ask for what is so already, and the role then has to leave it so.
        without_effect = Boot(self._name, None, None, None, asked=dict(asked)) if "task" in asked else None
        self._record(entry if text else without_effect)

        competing = [Rival(each.file, each.value) for each in self._others]
        return Configured(reboot_required, method, competing, _NO_IMAGE if "initramfs" in steps and not images else "")

    def _file_texts(self, method: BootMethod | None, text: str | None) -> dict[str, str | None]:
        """None for a file that must not be there."""
        module, parameter = self._name.split(".")
        lines = {}
        if method == "modprobe":
            lines[self._modprobe_file] = f"options {module} {parameter}={text}"
            if self._changes.which("dracut"):  # it leaves /etc/modprobe.d out of an image that is not host-only
                lines[self._dracut_file] = f'install_optional_items+=" {self._modprobe_file} "'
        elif method == "grub":
            lines[self._grub_file] = f'GRUB_CMDLINE_LINUX_DEFAULT="$GRUB_CMDLINE_LINUX_DEFAULT {self._name}={text}"'
        paths = (self._modprobe_file, self._dracut_file, self._grub_file)
        return {path: f"{HEADER}\n{lines[path]}\n" if path in lines else None for path in paths}

    def _steps(self, texts: dict[str, str | None], method: BootMethod | None, value: int | None) -> set[BootStep]:
        """What has to follow the files, with what an interrupted run left undone."""
        steps = set(self._entry.pending if self._entry else ())
        for path, content in texts.items():
            if self._changes.read(path) != content:
                steps.add("grub" if path == self._grub_file else "initramfs")
        sets_entries = method == "grubby" and self._on_command_line() != value
        restores_entries = method != "grubby" and self._last_method == "grubby"
        if sets_entries or restores_entries:
            steps.add("grubby")
        return steps

    def _update_boot_loader(self, steps: set[BootStep], in_entries: str | None) -> None:
        if "grub" in steps and self._changes.which("update-grub"):
            self._changes.command("update-grub")
        if "grubby" in steps:
            edit = f"--args={self._name}={in_entries}" if in_entries else f"--remove-args={self._name}"
            self._changes.command("grubby", "--update-kernel=ALL", edit)

    def _record(self, entry: Boot | None) -> None:
        with self._changes.recording() as state:
            put(state.boot, self._key, entry)

    def _foresee_reboot(self, method: BootMethod | None, text: str | None, default: int | None) -> bool:
        """What the facts will say. A value that stays live after its setting is gone is noted for them."""
        host, sources = self._changes.host, list(self._others)
        if text and not (method == "modprobe" and self._rival_beats_modprobe_file()):
            sources.append(boot.Source(MARK, self._name, text, method != "modprobe"))
        found = boot.parameter(host, self._name, sources)
        live, removed = integer(found.live), reboot.removed_value(host, self._name)
        was_set = self._entry is not None and bool(self._entry.value or self._entry.pending)
        if was_set and not sources and live not in (None, default):
            self._changes.file(reboot.removal_note(self._name), f"{HEADER}\n{live}\n")
            removed = live
        return reboot.is_due_for(found, removed)

    def _rival_beats_modprobe_file(self) -> bool:
        if not self.rival:
            return False
        return self.rival.on_command_line or posixpath.basename(self.rival.file) > posixpath.basename(
            self._modprobe_file
        )

    def _other_sources(self) -> list[boot.Source]:
        sources = [
            each for each in boot.next_options(self._changes.host) if each.name == self._name and MARK not in each.file
        ]
        if self._last_method != "grubby":
            return sources
        # grubby edits shared boot entries, so only the record knows what stood there before.
        previous = self._entry.previous if self._entry else None
        earlier = [boot.Source("the boot entries", self._name, previous, True)] if previous else []
        return [each for each in sources if not each.on_command_line] + earlier

    def _on_command_line(self) -> int | None:
        values = [
            each.value
            for each in boot.next_options(self._changes.host)
            if each.name == self._name and each.on_command_line
        ]
        return integer(values[-1]) if values else None

    def _method(self, replace: bool) -> BootMethod:
        """The command line beats modprobe.d, and is all that a built-in driver reads."""
        changes, host, rival = self._changes, self._changes.host, self.rival
        if not (rival and rival.on_command_line) and not driver.is_built_in(host, system.kernel_release(host)):
            if rival and self._rival_beats_modprobe_file():
                changes.warnings.append(f"{rival.file} is read after our file, so its {self._name}={rival.value} wins.")
            return "modprobe"
        if changes.which("update-grub") and host.exists("/etc/default/grub"):
            return "grub"
        if changes.which("grubby"):
            if rival and rival.on_command_line and not replace and self._last_method != "grubby":
                raise Refused(
                    f"{rival.file} sets {self._name}={rival.value}, and grubby can only replace it. "
                    "Allow that with replace: true (rocm_driver_replace), or remove it."
                )
            return "grubby"
        changes.warnings.append(
            f"The kernel command line is in charge of {self._name} here, and no GRUB drop-in folder or grubby was found. "
            "The option was written to modprobe.d, where it has no effect until you change the command line."
        )
        return "modprobe"
