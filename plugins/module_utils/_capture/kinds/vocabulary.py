"""The words that a capture may hold: those that the probes' own code has, and a few more that are nobody's secret.

A probe can only react to a word that it names. So any other can be replaced, and a new probe brings its words along.
"""

from __future__ import annotations

import ast
import functools
import glob
import os
import re
import zipfile
from typing import Iterator, NamedTuple

_OF_THE_PROBES = re.compile(r"(?:_formats|_model|_probe)/.*\.py")
_OF_THE_RULES = re.compile(r"_advice/.*\.py")  # their sentences are left out
# What patterns spell in pieces, what real machines have, and what keeps a replay readable.
_MORE = """
    omitted render video users nogroup daemon sudo wheel docker dialout home local share libexec bash sbin nologin games
    linux generic amd64 x86 aarch64 gnu azure oem lowlatency microsoft standard wsl2 dfsg bpo deb dev devel post
    libc libm libdl librt libgcc libstdc libpthread libgomp libomp libnuma libelf libdrm libzstd libtinfo libxml2
    libssl libcrypto libcurl libz libffi libgfortran libopenblas libpython cxxabi cpython abi3 nightly
    auto low high manual profile peak determinism unsupported uncorrectable uncorrected correctable corrected
    nodeaddr bcastaddr socketsperboard features grestypes constraincores constrainramspace cgroupplugin
    execstartpre execstartpost execstop environmentfile multi target wants wantedby install description
    contraction ailk alik bljk bjlk cijk dijk aik bjk experimental hpa lazy
    sdma comp vcn jpeg uvd vce kiq mes gfxhub mmhub vmid pasid retry signaled emitted succeeded gcvm utcl2 tcp
    then else elif done esac while until function alias setuvar fish begin end select shopt printf
    gnulinux advanced simple menuentry submenu vmlinuz vmlinux initramfs fallback efi main stable
    noble jammy focal bookworm trixie forky sid https http radeon download pytorch org com whl keyrings gpg asc
    narrow clocks slower translating contested released multiple copied feature reach overlap peers product convolution
"""
_NEVER = {"secret", "secrets", "password", "passwords"}


class Vocabulary(NamedTuple):
    words: frozenset[str]  # in lower case
    in_patterns: frozenset[str]  # those that a probe looks for, and does not only say
    text: str  # all its strings, in which the public servers are named


@functools.lru_cache(maxsize=None)
def of_the_collection() -> Vocabulary:
    strings, fields = [], []
    for name, source in _sources():
        tree = ast.parse(source)
        found = list(_strings(tree))
        strings += [text for text in found if _OF_THE_PROBES.fullmatch(name) or " " not in text]
        fields += [
            node.target.id
            for node in ast.walk(tree)
            if isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Name)
        ]
    in_patterns = _words_in(" ".join(text for text in strings if " " not in text))
    words = _words_in(" ".join([*strings, *fields, _MORE])) - _NEVER
    return Vocabulary(words, in_patterns, "\n".join(strings))


def _words_in(text: str) -> frozenset[str]:
    """With and without their digits. A pattern's `\\b` is no part of a word."""
    plain = re.sub(r"\\(?:x[0-9a-f]{2}|[A-Za-z])", " ", text).lower()
    return frozenset([*re.findall("[a-z0-9]+", plain), *re.findall("[a-z]+", plain)])


def _strings(tree: ast.AST) -> Iterator[str]:
    docstrings = {id(node.value) for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, (str, bytes)) and id(node) not in docstrings:
            yield node.value if isinstance(node.value, str) else node.value.decode("ascii", "replace")


def _sources() -> Iterator[tuple[str, bytes]]:
    """From the collection's folder, or from the command's archive."""
    top = __file__.rpartition("/_capture/")[0]
    if os.path.isdir(top):
        for path in glob.glob(f"{glob.escape(top)}/**/*.py", recursive=True):
            if _is_wanted(path[len(top) + 1 :]):
                with open(path, "rb") as stream:
                    yield path[len(top) + 1 :], stream.read()
        return
    with zipfile.ZipFile(getattr(__spec__.loader, "archive", "")) as archive:
        names = ((member.partition("module_utils/")[2], member) for member in archive.namelist())
        yield from ((name, archive.read(member)) for name, member in names if _is_wanted(name))


def _is_wanted(name: str) -> bool:
    return bool(_OF_THE_PROBES.fullmatch(name) or _OF_THE_RULES.fullmatch(name))
