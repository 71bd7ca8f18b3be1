"""Writes docs/reference and docs/errors.md from the specs, the modules, the rules and the tables. --check only compares."""

from __future__ import annotations

import importlib
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from string import Template
from typing import Any

import yaml

PROJECT = Path(__file__).resolve().parents[1]
NOTICE = "<!-- Written by `make docs`. Edit the source, not this page. -->\n"


def load(name: str) -> Any:
    return importlib.import_module(f"ansible_collections.gpulab.rocm.plugins.{name}")


def markdown(text: str | list[str]) -> str:
    joined = " ".join((text if isinstance(text, str) else " ".join(text)).split())
    return re.sub(r"\b(?:RV|[CMOV])\(([^)]*)\)", r"`\1`", joined)


def table(headings: str, rows: Iterable[Iterable[str]]) -> str:
    lines = [headings, "|".join("---" for _heading in headings.split("|")), *(" | ".join(row) for row in rows)]
    return "".join(f"| {line} |\n" for line in lines)


def option_rows(options: dict[str, Any], prefix: str = "") -> Iterator[list[str]]:
    for name, spec in options.items():
        kind = " or ".join(f"`{each}`" for each in spec.get("choices", [])) or spec["type"].replace("raw", "any")
        default = yaml.safe_dump(spec.get("default"), default_flow_style=True).split("\n")[0]
        shown = "required" if spec.get("required") else "" if default in ("null", "''", "[]", "{}") else f"`{default}`"
        yield [f"`{prefix}{name}`", kind, shown, markdown(spec["description"])]
        yield from option_rows(spec.get("options", {}), f"{name}[].")


def role_text(role: Path) -> str:
    spec = yaml.safe_load((role / "meta/argument_specs.yml").read_text())["argument_specs"]["main"]
    variables = table("Variable | Type | Default | Meaning", option_rows(spec["options"]))
    return f"# gpulab.rocm.{role.name}\n\n{spec['short_description']}.\n\n{variables}"


def module_page(path: Path) -> dict[str, Any]:
    module = load(f"modules.{path.stem}")
    parsed = {part: yaml.safe_load(getattr(module, part)) for part in ("DOCUMENTATION", "RETURN")}
    return {**parsed, "EXAMPLES": module.EXAMPLES.lstrip()}


def public_modules() -> list[Path]:
    """The others say on their page that they are for the roles."""
    return [
        path
        for path in sorted((PROJECT / "plugins/modules").glob("*.py"))
        if "not part of the stable interface" not in markdown(module_page(path)["DOCUMENTATION"]["description"])
    ]


def module_text(path: Path) -> str:
    name, page, fragments = path.stem, module_page(path), load("doc_fragments.common").ModuleDocFragment
    documentation, returned = page["DOCUMENTATION"], page["RETURN"] or {}
    options = dict(documentation.get("options", {}))
    for fragment in documentation.get("extends_documentation_fragment", []):
        options.update(
            yaml.safe_load(getattr(fragments, "".join(fragment.split(".")[3:]).upper() or "DOCUMENTATION"))["options"]
        )
    parts = [
        f"## {name}\n\n{documentation['short_description']}. {markdown(documentation['description'])}\n",
        table("Option | Type | Default | Meaning", option_rows(options)) if options else "",
        table(
            "Returns | Type | Meaning",
            ([f"`{key}`", each["type"], markdown(each["description"])] for key, each in returned.items()),
        )
        if returned
        else "",
        f"```yaml\n{page['EXAMPLES']}```\n",
    ]
    return "\n".join(filter(None, parts))


def findings_text() -> str:
    rows, on_windows = (
        [[f"`{rule.id}`", markdown(rule.check.__doc__)] for rule in rules]
        for rules in (
            load("module_utils._advice.rules.areas").rules_for(None),
            load("plugin_utils._windows.rules").RULES,
        )
    )
    peers = load("plugin_utils._report.peers")
    rows.append([f"`{peers.SLOWER}`", peers.MEANING])
    rows.append(
        ["`probe_failed`", "A file could not be read or is damaged. Only a note where it is commonly closed to users."]
    )
    rows.append(
        ["`internal_error`", "A rule or a probe of the collection crashed. See [a crash](../facts.md#a-crash)."]
    )
    return (
        "# Findings\n\nWithin a severity they come in this order, causes first. Each carries its own fix.\n\n"
        + table("Id | Raised when", rows)
        + "\n## On Windows\n\nOnly these are raised there, with `probe_failed` and `internal_error`.\n\n"
        + table("Id | Raised when", on_windows)
    )


def message_rows(messages: Iterable[Any]) -> Iterator[list[str]]:
    for message in messages:
        texts = "<br>".join(f"``{text}``" if "`" in text else f"`{text}`" for text in message.texts)
        if message.harmless:
            yield [texts, message.meaning]
            continue
        follows = " It counts only where there is no other error." if message.role == "follows" else ""
        yield [texts, message.meaning + follows, ", ".join(f"`{suspect.id}`" for suspect in message.suspects)]


def cause_row(suspect: Any, rules: dict[str, Any]) -> list[str]:
    sign = markdown(suspect.when.__doc__) if suspect.when else ""
    if suspect.basis == "finding":
        what = markdown(rules[suspect.id].check.__doc__)
        told_by = f"The finding. {sign}"
    elif suspect.basis == "shown":
        what = suspect.what
        told_by = sign or "The message."
    elif suspect.basis == "watched":
        what, told_by = suspect.what, "[The card's health](#the-time-of-the-error)."
    else:
        what = f"Perhaps {suspect.what}."
        told_by = f"Not told. Listed if: {sign}" if sign else "Not told."
    return [f"`{suspect.id}`", what, told_by.strip(), suspect.fix]


def errors_text() -> str:
    """The prose is in errors_page.md, beside this file."""
    errors = load("module_utils._advice.errors.table")
    rules = {rule.id: rule for rule in load("module_utils._advice.rules.areas").rules_for(None)}
    sections = [
        f"### {subject}\n\n"
        + table("Message | Meaning | Causes", message_rows(message for message in messages if not message.harmless))
        for subject, messages in errors.SUBJECTS.items()
    ]
    harmless = table("Message | Meaning", message_rows(message for message in errors.MESSAGES if message.harmless))
    suspects: dict[str, Any] = {}
    for message in errors.MESSAGES:
        for suspect in message.suspects:
            suspects.setdefault(suspect.id, suspect)
    causes = table("Cause | What | Told by | Fix", (cause_row(suspects[name], rules) for name in sorted(suspects)))
    page = Template((PROJECT / "tools/errors_page.md").read_text())
    return page.substitute(messages="\n".join(sections).strip(), harmless=harmless.strip(), causes=causes.strip())


def incidents_text() -> str:
    messages = load("module_utils._formats.kernel_log.messages").MESSAGES
    breaking = {message.kind for message in messages if message.effect in ("hangs", "breaks")}
    rows = (
        [f"`{name}`", f"{kind.what[0].upper()}{kind.what[1:]}", "yes" if name in breaking else "", kind.advice]
        for name, kind in reversed(load("module_utils._model.health.incident_kinds").KINDS.items())
    )
    return (
        "# Kinds of incident\n\nThe gravest comes first. An incident has the kind of its first cause, and later lines"
        " decide its outcome.\n\n"
        + table("Kind | Meaning | Can be an error on its own | Action, once the card works", rows)
    )


def hardware_reports(folder: Path) -> dict[str, list[str]]:
    """By target, what the captures of real machines show. Each says so in a line of its expected findings."""
    reports: dict[str, list[str]] = {}
    for path in sorted(folder.glob("*.expected")):
        for target, words in re.findall(r"^# hardware: (gfx\w+) +([^|\n]+)$", path.read_text(), re.MULTILINE):
            reports.setdefault(target, []).append(words.strip())
    return reports


def gpus_text() -> str:
    releases, isa = load("module_utils._advice.sdk.releases"), load("module_utils._advice.gpus.isa")
    reports = hardware_reports(PROJECT / "tests/captures")
    rows = [
        [
            row.name, row.chip + " (APU)" * row.apu, ", ".join(row.siblings.split()) or (f"{row.best_effort}, on request" if row.best_effort else ""),
            "yes" if isa.retarget_donors(row.name, True) else "",
            next((each.version for each in reversed(releases.AMD) if each.covers(row.name)), ""),
            ", ".join(each.systems.split()[0] for each in releases.DISTRIBUTIONS[:2] if each.covers(row.name)),
            ", ".join(reports.get(row.name, ())),
        ]
        for row in load("module_utils._formats.gfx").TARGETS.values()
    ]  # fmt: skip
    return "# GPU targets\n\n" + table(
        "Target | Chip | Can pass as | Files can be retargeted | Newest AMD release | In Debian | Reports from real hardware",
        rows,
    )


def wheels_text() -> str:
    def pins(build: Any) -> str:
        listed = [*build.pins.split(), *(build.then.pins if build.then else [])]
        return ", ".join(f"`{pin.format(devices='device-gfxN')}`" for pin in listed)

    parts = [
        "# Wheel indexes\n\nThe best comes first. [PyTorch, JAX and TensorFlow](../python.md) says how one is chosen.\n"
    ]
    for index in load("module_utils._advice.python.wheel_indexes").INDEXES:
        parts.append(f"## ROCm {index.rocm}\n\n`{index.url}`, for glibc {index.glibc} or later: {index.targets}.\n")
        rows = ([each.framework, each.pythons, pins(each), each.accepts, each.note] for each in index.builds)
        parts.append(table("Framework | Python | Pins | Takes only | Note", rows))
    return "\n".join(parts)


def pages() -> dict[Path, str]:
    roles, reference = sorted((PROJECT / "roles").iterdir()), PROJECT / "docs/reference"
    return {
        **{role / "README.md": role_text(role) for role in roles},
        reference / "roles.md": "# Role variables\n\n" + "\n".join(f"#{role_text(role)}" for role in roles),
        reference / "modules.md": "# Modules\n\n" + "\n".join(map(module_text, public_modules())),
        reference / "findings.md": findings_text(),
        PROJECT / "docs/errors.md": errors_text(),
        reference / "incidents.md": incidents_text(),
        reference / "gpus.md": gpus_text(),
        reference / "wheels.md": wheels_text(),
    }


def main() -> None:
    sys.path.insert(0, str(PROJECT / "collections"))
    stale = {
        path: NOTICE + text for path, text in pages().items() if not path.exists() or path.read_text() != NOTICE + text
    }
    if "--check" in sys.argv and stale:
        sys.exit(f"Stale: {', '.join(str(path.relative_to(PROJECT)) for path in stale)}. Run `make docs`.")
    for path, text in stale.items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)


if __name__ == "__main__":
    main()
