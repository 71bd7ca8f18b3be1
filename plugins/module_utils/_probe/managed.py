"""Reads what the collection itself has put on a host."""

from __future__ import annotations

import json
from typing import Any

from .._formats.errors import FormatError, NewerFormat
from .host import Host

MARK = "gpulab-rocm"
STATE_FILE = f"/var/lib/{MARK}/state.json"
STATE_SCHEMA = 1
HEADER = "# Managed by gpulab.rocm (format 1). Edits are overwritten."
BLOCK_BEGIN = "# BEGIN gpulab.rocm (format 1). Edits in this block are overwritten."
BLOCK_END = "# END gpulab.rocm"


def decode_record(data: bytes, schema: int) -> dict[str, Any]:
    try:
        record = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise FormatError(f"not valid JSON: {error}") from None
    if not isinstance(record, dict) or not isinstance(record.get("schema"), int):
        raise FormatError("it has no schema number")
    if record["schema"] > schema:
        raise NewerFormat(f"written by a newer gpulab.rocm (schema {record['schema']}); upgrade the collection")
    return record


def decode_state(data: bytes) -> dict[str, Any]:
    """The record's sections, one for each kind of change."""
    sections = {name: value for name, value in decode_record(data, STATE_SCHEMA).items() if name != "schema"}
    if not all(isinstance(section, dict) for section in sections.values()):
        raise FormatError("a section is not a mapping")
    return sections


def read_state(host: Host) -> dict[str, Any]:
    with host.guard(STATE_FILE):
        return decode_state(host.read_bytes(STATE_FILE))
    return {}


def split_block(text: str) -> tuple[str, str, str]:
    """A shared file's text before our block, the block, and the text after it."""
    start = text.find(BLOCK_BEGIN[: BLOCK_BEGIN.index(" (")])
    if start < 0:
        return "", "", text
    end = text.find(BLOCK_END, start)
    if end < 0:
        raise FormatError(f"the line `{BLOCK_END}` is missing; put it back after the block")
    end = text.find("\n", end) + 1 or len(text)
    return text[:start], text[start:end], text[end:]
