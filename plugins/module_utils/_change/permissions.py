"""Gives a new file or folder the group and the ACL of another, so that those who could use the one can use both.

It is called with the rights of the account that owns the new one.
"""

from __future__ import annotations

import os
import stat
from contextlib import contextmanager, suppress
from typing import Iterator, NamedTuple

from .._probe.fs import rights
from .._probe.fs.rights import ACL_ATTRIBUTE, DEFAULT_ACL_ATTRIBUTE


class Access(NamedTuple):
    status: os.stat_result
    attributes: dict[str, bytes]  # the ACLs, and labels


def of(path: str) -> Access:
    attributes = {}
    with suppress(OSError):  # the file system has none
        attributes = {name: os.getxattr(path, name) for name in os.listxattr(path)}
    return Access(os.stat(path), attributes)


def copy(model: Access, path: str) -> None:
    """For what takes the model's place."""
    with _in_the_group_of(model, path) as (descriptor, status):
        for name in {ACL_ATTRIBUTE, DEFAULT_ACL_ATTRIBUTE} - model.attributes.keys():
            with suppress(OSError):  # it has inherited none
                os.removexattr(descriptor, name)
        for name, value in model.attributes.items():
            with suppress(*(() if name in (ACL_ATTRIBUTE, DEFAULT_ACL_ATTRIBUTE) else (OSError,))):
                os.setxattr(descriptor, name, value)
        _set_mode(descriptor, status, model.status.st_mode)


def inherit(folder: Access, path: str) -> None:
    """For what is new in a folder. It keeps its own mode, and an ACL that it has from the folder's default one."""
    with _in_the_group_of(folder, path) as (descriptor, status):
        if ACL_ATTRIBUTE in folder.attributes and DEFAULT_ACL_ATTRIBUTE not in folder.attributes:
            os.setxattr(descriptor, ACL_ATTRIBUTE, folder.attributes[ACL_ATTRIBUTE])
        _set_mode(descriptor, status, status.st_mode | folder.status.st_mode & stat.S_ISGID)


def _set_mode(descriptor: int, status: os.stat_result, mode: int) -> None:
    """No file gets a set-id bit: its owner may not be in its group."""
    os.fchmod(descriptor, mode & (0o7777 if stat.S_ISDIR(status.st_mode) else 0o777))


@contextmanager
def _in_the_group_of(model: Access, path: str) -> Iterator[tuple[int, os.stat_result]]:
    """Root may have given an account's folder a group that the account is not in. It is lent for this one descriptor."""
    descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    try:
        gid, groups = model.status.st_gid, os.getgroups()
        is_lent = gid not in groups and model.status.st_uid == os.geteuid()
        with rights.acting_as(rights.Rights(os.geteuid(), os.getegid(), (*groups, gid)) if is_lent else None):
            status = os.fstat(descriptor)
            if status.st_gid != gid:
                os.fchown(descriptor, -1, gid)
            yield descriptor, status
    finally:
        os.close(descriptor)
