"""What is kept of boot loaders' files, command lines and modprobe.d: the menu's shape, and the driver's options."""

from __future__ import annotations

import json
import re
from contextlib import suppress

from ..._formats.text.kernel_options import numbers
from .relevance import Context, lines_of

_MODULES = r"(?:amdgpu|amdttm|ttm|radeon|amdkfd)"
_OPTION = re.compile(
    rf"{_MODULES}\..*|nomodeset.?|--|(?:amd_|intel_)?iommu(?:\.\w+)?=\w+|pci=[\w,]+|(?:BOOT_IMAGE|initrd)=\S*|\$\S*|"
    rf"[\w.-]*blacklist=\S*{_MODULES}\S*",
    re.DOTALL,
)
_WITH_OPTIONS = re.compile(
    r"""(?i)([\s\ufeff]*(?:linux(?:efi|16)?\s+\S+|options\s|(?:kernel_)?cmdline(?:\[\S*\])?\+?[:=]|"""
    r"""(?:set\s+)?\w*(?:opts|params|cmdline)=|\$\{\w+\}[:=]))(.*)""",
    re.DOTALL,
)
_OF_A_MENU = re.compile(
    r"""(?i)[\s\ufeff]*(?:(?:menuentry|submenu|function)\s|[}/:]|blscfg|initrd\w*\s|set\s+default=|"""
    r"""(?:title|version|machine-id|sort-key|efi|uki|default)\s|"""
    r"""(?:saved_entry|next_entry|default_entry|remember_last_entry|protocol|(?:kernel_|image_|module_)?path)[:=])"""
)


def options(context: Context, line: str) -> str:
    kept = [word for word in re.findall(r'(?:"[^"]*"|[^\s"]+)+', line) if _OPTION.fullmatch(word.replace('"', ""))]
    for word in kept:
        _teach(context, word)
    return " ".join(kept)


def _teach(context: Context, option: str) -> None:
    name, _sign, value = option.replace('"', "").partition("=")
    if re.match(rf"{_MODULES}\.", name):
        context.names.teach(f"{name} {value if numbers(value.strip()) else ''}")


def in_its_quotes(context: Context, value: str) -> str:
    """Curly ones too, which are a fault to be found."""
    before, inside, after = re.findall("(?s)\\A([\"'\u2018-\u201f]?)(.*?)([\"'\u2018-\u201f]?\r?)\\Z", value)[0]
    inner = options(context, re.sub(r"\$\(.*\)|`.*`", "$(omitted)", inside).replace("\\\n", "").replace('\\"', ""))
    is_balanced = bool(before) == bool(after.strip("\r")) and '"' not in inner
    return f"{before}{inner}{after}" if is_balanced else '"{}"'.format(inner.replace('"', "").replace("'", ""))


def command_line(context: Context, _path: str, text: str) -> str:
    return lines_of(text, lambda line: "" if line.startswith("#") else options(context, line))


def menu(context: Context, _path: str, text: str) -> str:
    def kept(line: str) -> str:
        found = _WITH_OPTIONS.fullmatch(line)
        if found and found[1].endswith("=") and found[2][:1] in "\"'":
            return found[1] + in_its_quotes(context, found[2].strip())
        if found:
            return f"{found[1]}{'' if found[1].endswith('=') else ' '}{options(context, found[2])}"
        return line.partition(" #")[0] if _OF_A_MENU.match(line) else ""

    return lines_of(text.replace("\\\n", ""), kept)


def modprobe(context: Context, _path: str, text: str) -> str:
    def kept(line: str) -> str:
        words = re.findall(r"[^ \t]+", line)
        if len(words) < 2 or words[0].startswith("#") or not re.fullmatch(rf"{_MODULES}\r?", words[1]):
            return ""
        if words[0].endswith("install"):
            return " ".join([*words[:2], *(word for word in words[2:][-1:] if word.endswith(("true", "false")))])
        for word in words[2:]:
            _teach(context, f"{words[1]}.{word}" if "=" in word else "")
        settings = (word if "=" in word or (word[0] in "#\r" and len(word) == 1) else "_" for word in words[2:])
        return " ".join([*words[:2], *settings])

    return lines_of(text.replace("\\\n", ""), kept)


def kernelstub(context: Context, _path: str, text: str) -> str:
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        given = json.loads(text)["user"]["kernel_options"]
        line = " ".join(map(str, given)) if isinstance(given, list) else str(given)
        return json.dumps({"user": {"kernel_options": options(context, line).split()}})
    return "{"


def staged_deployment(context: Context, _path: str, text: str) -> str:
    staged = re.search(r"kargs\0+((?:[ -~]+\0)*)", text)
    kept = options(context, staged[1].replace("\0", " ")).split() if staged else []
    return "".join(f"{word}\0" for word in ["kargs", *kept]) if staged else ""
