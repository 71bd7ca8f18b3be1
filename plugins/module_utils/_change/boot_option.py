"""Sets one module parameter for the next boot, by whichever means is in charge on the host."""

from __future__ import annotations

from typing import Any, Callable

from .._formats.errors import Refused
from .._formats.kernel_options import integer
from .._probe import boot, driver, system
from .._probe.managed import HEADER, MARK
from .._probe.state import Boot, BootKey, BootMethod, BootStep
from . import initramfs
from .changes import Changes


class BootOption:
    """`key` names our files and our entry in the record; `name` is `module.parameter`."""

    def __init__(self, changes: Changes, key: BootKey, name: str, show: Callable[[int], str] = str) -> None:
        self._changes, self._key, self._name, self._show = changes, key, name, show
        self._entry = changes.state.boot.get(key)
        self._last_method = self._entry.method if self._entry else None
        self._modprobe_file = f"/etc/modprobe.d/zz-{MARK}-{key}.conf"
        self._grub_file = f"/etc/default/grub.d/zz-{MARK}-{key}.cfg"
        self._dracut_file = f"/etc/dracut.conf.d/zz-{MARK}-{key}.conf"
        self.others = self._other_sources()
        self.notes: list[str] = []

    def others_value(self) -> int | None:
        """What the parameter would be without us."""
        if not self.others:
            return None
        value = integer(self.others[-1].value)
        if value is None:
            raise Refused(
                f"{self.others[-1].file} sets {self._name} to {self.others[-1].value!r}, which is no number. Correct it first."
            )
        return value

    def configure(self, value: int | None, replace: bool = False, default: int | None = None) -> dict[str, Any]:
        """None takes our setting away. `default` is the module's own value, where that is known."""
        changes = self._changes
        text = None if value is None else self._show(value)
        method = self._method(replace) if text else None
        module, parameter = self._name.split(".")
        argument = f"{self._name}={text}"
        wanted = {
            self._modprobe_file: f"{HEADER}\noptions {module} {parameter}={text}\n" if method == "modprobe" else None,
            # dracut leaves /etc/modprobe.d out of an image that is not host-only.
            self._dracut_file: f'{HEADER}\ninstall_optional_items+=" {self._modprobe_file} "\n'
            if method == "modprobe" and changes.which("dracut")
            else None,
            self._grub_file: f'{HEADER}\nGRUB_CMDLINE_LINUX_DEFAULT="$GRUB_CMDLINE_LINUX_DEFAULT {argument}"\n'
            if method == "grub"
            else None,
        }
        steps: set[BootStep] = {
            "grub" if path == self._grub_file else "initramfs" for path in wanted if changes.read(path) != wanted[path]
        }
        if "grubby" in (method, self._last_method) and (method != "grubby" or self._on_command_line() != value):
            steps.add("grubby")
        steps.update(self._entry.pending if self._entry else ())

        images = initramfs.to_rebuild(changes) if "initramfs" in steps else []
        initramfs.check_room(changes, images)
        previous = self.others[-1].value if self.others and self.others[-1].on_command_line else None
        entry = Boot(self._name, text, method or self._last_method, previous)
        if steps:
            self._record(entry._replace(pending=sorted(steps)))
        for path, content in wanted.items():
            changes.file(path, content)
        if "initramfs" in steps and not images:
            self.notes.append(
                "There is no initramfs to rebuild here (no kernel, or no tool for it); only the file was changed."
            )
        for command in [
            *(image.command for image in images),
            *self._loader_commands(steps, argument if method == "grubby" else None, previous),
        ]:
            if changes.note("commands", "", " ".join(command) + "\n"):
                changes.run(*command)
        reboot_required = self._is_reboot_due(value, default)
        self._record(entry if text else None)
        return {
            "reboot_required": reboot_required,
            "method": method,
            "competing": [{"file": each.file, "value": each.value} for each in self.others],
            "msg": " ".join(self.notes),
        }

    def _record(self, entry: Boot | None) -> None:
        with self._changes.recording() as state:
            state.boot.pop(self._key, None)
            if entry:
                state.boot[self._key] = entry

    def _is_reboot_due(self, value: int | None, default: int | None) -> bool:
        """A value that stays live after its setting is gone is noted, so that later runs know of it too."""
        changes, note = self._changes, boot.removal_note(self._name)
        found = boot.parameter(changes.host, self._name, self.others)
        live = integer(found.live)
        if live is None or value is not None:
            return live not in (None, value)
        if self.others:
            return boot.is_pending(found)
        if self._entry and live != default:
            changes.file(note, f"{HEADER}\n{live}\n")
            return True
        return boot.outlives_its_setting(changes.host, self._name, found)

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
        changes, host = self._changes, self._changes.host
        rival = self.others[-1] if self.others else None
        if not (rival and rival.on_command_line) and not driver.is_built_in(host, system.kernel_release(host)):
            if rival and rival.file.rsplit("/", 1)[1] > self._modprobe_file.rsplit("/", 1)[1]:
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

    def _loader_commands(self, steps: set[BootStep], argument: str | None, previous: str | None) -> list[list[str]]:
        commands = [["update-grub"]] if "grub" in steps and self._changes.which("update-grub") else []
        if "grubby" in steps:
            argument = argument or (f"{self._name}={previous}" if previous else None)
            commands.append(
                ["grubby", "--update-kernel=ALL", f"--args={argument}" if argument else f"--remove-args={self._name}"]
            )
        return commands
