"""Tells a URL's path that is plainly a mirror's from one that may hold a token, which can read like any word."""

from __future__ import annotations

import re
from urllib.parse import unquote

_WORDS = """
    amd amdgpu radeon rocm therock hip rocblas tensile gpu gpulab gfx instinct torch pytorch python py pypi pip uv cp
    apt yum dnf zyp zypper rpm deb el rhel rocky alma centos sle sles suse ubuntu debian fedora arch linux
    pub public private internal external local remote upstream vendor third party offline lab site shared common default
    mirror proxy cache cached repo repository repositories archive snapshot package packaging pkg wheel whl index simple
    download file data dist distro software src content static web www ftp http https root main all group hosted virtual
    stable latest current next nightly test testing prod production dev release merged org organization library com net
    api artifactory nexus pulp devpi aptly katello satellite custom generic raw project pythonhosted multi core graphics
    gpg key
"""
_NUMBER = r"[0-9]{1,4}|20[0-9]{2}[01][0-9][0-3][0-9]"
_PART = re.compile(rf"(?:[a-z]|(?:(?:{'|'.join(_WORDS.split())})s?){{0,2}})(?:{_NUMBER})?", re.IGNORECASE)
_HOME_PAGE = re.compile(r"~[a-z][a-z0-9_-]{0,31}")
_MAX_PARTS, _MAX_DIGITS = 4, 8


def may_be_in(path: str) -> bool:
    return not all(_is_plain(folder) for folder in unquote(path).split("/"))


def _is_plain(folder: str) -> bool:
    """A few known words, versions or a date, such as `pypi-proxy`, `repo.radeon.com`, `rocm6.3` or `2026-01-15`."""
    parts = [part for part in re.split(r"[-_.+@ ]", folder) if part]
    is_short = len(parts) <= _MAX_PARTS and sum(map(str.isdigit, folder)) <= _MAX_DIGITS
    return bool(_HOME_PAGE.fullmatch(folder)) or (is_short and all(map(_PART.fullmatch, parts)))
