"""The two errors that cross layers."""

from __future__ import annotations


class FormatError(ValueError):
    """Bytes are not what their format requires, or exceed a stated limit."""


class Refused(ValueError):
    """A request cannot be carried out. The message is for the user and names the cause."""
