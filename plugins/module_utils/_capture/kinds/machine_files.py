"""What is kept of /sys, of /proc, and of the lists of packages and their sources."""

from __future__ import annotations

import posixpath
import re

from ..._formats.text import apt_sources
from ..._probe.sdk import gpu_packages
from . import scripts
from .relevance import GPU_WORD, SECRET, Context, as_lines, lines_of

_IDENTIFIES = re.compile(r"serial|uuid|guid|unique|asset|address|fru_id|hive_id|/dmi/|/firmware/|/net/|/block/")
_OF_AN_ATTRIBUTE = re.compile(
    r"[0-9][^#=@]*|[\w.:-]*(?:[ =]+[\w.:-]+)?[\s\0]*"
)  # numbers, a word, or a key and a value
_OF_A_LOCK = re.compile(r"\s*(?:[a-z_]+\s*[:=].*|\[.*|[^\s=@]+)\s*")
_OF_A_PROCESS = re.compile(r"slurmstepd: \[[0-9]+\.")
_DPKG_FIELDS = re.compile(r"(?m)^(?:Package|Essential|Protected|Status|Version|(?:Pre-)?Depends|Provides): .*")
_PACKAGE = re.compile(f"{gpu_packages.IN_THE_FACTS}|{gpu_packages.PARTS['kernel']}|flatpak|base-files|filesystem")
_FRAMEWORKS = ("torch", "triton", "flash_attn", "aiter", "xformers", "jax", "tensorflow", "cupy", "onnxruntime", "vllm")
_INSTALLED = r"(?m)^([\w.]+)/([^,\n]*)(?<!\.pyc),[^,\n]*,[0-9]*"
_SAMPLE = 64
_AMD = r"amd\.com|Advanced Micro"


def is_gpu_package(name: str) -> bool:
    return bool(_PACKAGE.fullmatch(name))


def sysfs(context: Context, path: str, text: str) -> str:
    """Numbers stay, but for those that tell one card or one machine from all others."""
    name = posixpath.basename(path)
    if name == "sys_vendor":
        return as_lines(re.findall("QEMU|VMware|Xen|Microsoft|innotek", text))
    if _IDENTIFIES.search(path):
        return ""

    def kept(line: str) -> str:
        pair = re.fullmatch(r"([a-z_0-9]+) ([0-9]{1,20})\s*", line)
        if pair and _IDENTIFIES.search(pair[1]):
            number = int(pair[2]) and int(context.names.stand_in(f"{int(pair[2]):016x}"), 16)
            line = f"{pair[1]} {number}"
        elif _IDENTIFIES.search(line.lower()) or SECRET.search(line) or not _OF_AN_ATTRIBUTE.fullmatch(line):
            return ""
        if "=" in line and not re.match(r"(?:DRIVER|PCI_(?:CLASS|ID|SUBSYS_ID|SLOT_NAME))=", line):
            return ""
        is_of_the_kernel = pair or re.fullmatch(r"\w+=[0-9A-F:.]+|[-0-9.,\s\0]+|(?:0x[0-9a-f]+\s*)+\0*", line)
        context.names.teach(line if is_of_the_kernel else "")
        return line

    return lines_of(text, kept)


def hostname(context: Context, _path: str, text: str) -> str:
    return as_lines(map(context.names.host, text.split()[:1]))


def cmdline(context: Context, _path: str, text: str) -> str:
    """The program's name. Only slurmd's options are read."""
    words = text.rstrip("\0").split("\0")
    if title := _OF_A_PROCESS.match(text):
        return title[0]
    kept = [words[0].partition(" ")[0]]
    for before, word in zip(words, words[1:]) if words[0].endswith("slurmd") else ():
        if re.fullmatch("-[bcDMsvZ]*N", before):
            kept.append(context.names.host(word))
        elif re.fullmatch("-[bcDMsvZ]*f", before) or re.fullmatch(r"-[bcDMsvZ]*(?:f.*|N)?|--conf-server", word):
            kept.append(word)
        elif found := re.fullmatch("(-[bcDMsvZ]*N)(.+)", word):
            kept.append(found[1] + context.names.host(found[2]))
        else:
            kept.append("--conf-server" if word.startswith("--conf-server") else "_")
    return "".join(f"{word}\0" for word in kept) if text else ""


def process_stat(context: Context, _path: str, text: str) -> str:
    """Its start time alone."""
    started = text.rpartition(")")[2].split()[19:20]
    context.names.teach(" ".join(filter(str.isdecimal, started)))
    return " ".join(["0 (_)", *"0" * 19, *started])


def process_status(context: Context, _path: str, text: str) -> str:
    numbers = re.findall(r"(?m)^(?:PPid|Uid|Gid):\s+[0-9]{1,10}", text)
    context.names.teach(" ".join(numbers))
    return as_lines([*re.findall(r"(?m)^Name:\t[^\t\n]*", text), *numbers])


def mount_table(context: Context, _path: str, text: str) -> str:
    """Each folder on the way to something that was read, and its kind. No server is kept."""
    rows = re.findall(r"(?m)^(?:\S+ ){4}(\S+) .*? - (\S+) ", text)
    kept = (row for row in rows if row[0] == "/" or posixpath.basename(row[0]) in context.files)
    return as_lines(f"0 0 0:0 / {folder} rw - {kind} none rw" for folder, kind in kept)


def subgid(context: Context, _path: str, text: str) -> str:
    rows = re.findall(r"(?m)^\s*([^:\n]+):([0-9]+):([0-9]+)\s*$", text)
    context.names.teach(" ".join(number for row in rows for number in row[1:]))
    known = (
        (context.names.account(name), *span)
        for name, *span in rows
        if name.isdecimal() or context.names.account(name) != name
    )
    return as_lines(map(":".join, known))


def account_list(context: Context, _path: str, text: str) -> str:
    return lines_of(text, lambda line: context.names.account(line) if re.fullmatch(r"[\w.@-]+", line) else "")


def dpkg_status(context: Context, _path: str, text: str) -> str:
    paragraphs = []
    for paragraph in text.split("\n\n"):
        name = re.search(r"(?m)^Package: (\S+)$", paragraph)
        if name and is_gpu_package(name[1]):
            lines = _DPKG_FIELDS.findall(paragraph)
            context.names.teach(" ".join(line for line in lines if line.startswith(("Package", "Version", "Status"))))
            maker = ["Maintainer: amd.com"] if re.search(f"(?m)^Maintainer: .*(?:{_AMD})", paragraph) else []
            paragraphs.append(as_lines([*map(_with_gpu_packages_alone, lines), *maker, ""]))
    return "".join(paragraphs)


def _with_gpu_packages_alone(line: str) -> str:
    field, _colon, value = line.partition(": ")
    if not field.endswith(("Depends", "Provides")):
        return line
    return f"{field}: " + ", ".join(filter(is_gpu_package, re.findall(r"(?:^|[,|])\s*([\w.+-]+)", value)))


def rpm_rows(context: Context, rows: list[list[str]], columns: str) -> list[list[str]]:
    kept = [row for row in rows if len(row) == 3 and is_gpu_package(row[0])]
    if "VENDOR" not in columns:
        return [[name, *(" ".join(filter(GPU_WORD.search, each.split())) for each in rest)] for name, *rest in kept]
    context.names.teach(" ".join(f"{name} {version}" for name, version, _vendor in kept))
    return [[name, version, "amd.com" if re.search(_AMD, vendor) else ""] for name, version, vendor in kept]


def pacman_description(_context: Context, _path: str, text: str) -> str:
    sections = [each.split() for each in text.split("\n\n") if each.strip()]
    wanted = (each for each in sections if each[0] in ("%NAME%", "%DEPENDS%", "%PROVIDES%"))
    return "".join(as_lines([key, *filter(is_gpu_package, values), ""]) for key, *values in wanted)


def apt_source(_context: Context, path: str, text: str) -> str:
    """AMD's, and ours. A mirror of AMD's has one of its words in its path."""

    def is_for_gpus(entry: str) -> bool:
        return "gpulab-rocm" in path or bool(re.search(r"(?m)^[^#\n]*(?:radeon|rocm|amdgpu|therock)", entry))

    if not path.endswith(".sources"):
        return lines_of(
            text, lambda line: line.partition("#")[0] if apt_sources.parse(path, line) and is_for_gpus(line) else ""
        )
    fields = r"(?im)^(?:types|uris|suites|components|enabled|architectures[\w-]*|signed-by):.*(?:\n[ \t]+[a-z/]\S*$)*"
    stanzas = filter(is_for_gpus, text.replace("\r", "").split("\n\n"))
    return "".join(as_lines([*re.findall(fields, stanza), ""]) for stanza in stanzas)


def package_locks(_context: Context, _path: str, text: str) -> str:
    """A lock may be a pattern, which can match a package for GPUs without naming one."""

    def kept(line: str) -> str:
        code = line.partition("#")[0]
        if not _OF_A_LOCK.fullmatch(code):
            return ""
        is_syntax = re.match(
            r"\s*(?:\[|(?:version|key|comparator|value|type|match_type|case_sensitive|\w*status)\s*[:=])", code
        )
        names = re.findall(r"[\w.+*?-]+", code)
        if is_syntax or any(
            is_gpu_package(name) or GPU_WORD.search(name) or re.match(r"\w{0,4}[*?]", name) for name in names
        ):
            return code
        return re.sub(r"(?<=[:=]).*", ' "_"', code) if re.match(r"\s*(?:solvable_)?name\s*[:=]", code) else ""

    return lines_of(text, kept)


def installed_files(context: Context, _path: str, text: str) -> str:
    """Of a package's RECORD, a sample of the files of frameworks and the libraries that were read, by which overlaps are told."""
    by_folder: dict[str, list[str]] = {}
    for row in sorted(re.finditer(_INSTALLED, text), key=lambda row: (".so" not in row[0], row[0])):
        if row[1].startswith(_FRAMEWORKS) or (".so" in row[2] and posixpath.basename(row[2]) in context.files):
            by_folder.setdefault(row[1], []).append(row[0])
    return as_lines(row for rows in by_folder.values() for row in rows[:_SAMPLE])


def failed_build(_context: Context, _path: str, text: str) -> str:
    """Its release, its kernels and its reason, without the build's log."""
    return as_lines(["#", *("_" if re.search("[=#@]", line) else line for line in text.split("\n")[1:4])])


def crontab(_context: Context, _path: str, text: str) -> str:
    return "modprobe amdgpu\n" if re.search(r"(?m)^[^#\n]*modprobe +(?:-[^r ]+ +)*amdgpu\b", text) else ""


def denials(context: Context, _path: str, text: str) -> str:
    pattern = (
        r'audit\(([0-9]{1,12})\S* avc: +denied .*? comm="([^"]*)" .*?(?:name|path)="[^"]*?(kfd|renderD[0-9]+)" '
        r".*?scontext=\w+:\w+:(\w+).* permissive=0"
    )
    lines = (line[:2048] for line in text.split("\n") if "kfd" in line or "renderD" in line)
    rows = [found.groups() for found in map(re.compile(pattern).search, lines) if found]
    context.names.teach(" ".join(row[0] for row in rows))
    return as_lines(
        'audit({}.0): avc: denied _ comm="{}" name="{}" scontext=_:_:{} permissive=0'.format(*row) for row in rows
    )


def start_of_a_file(context: Context, text: str) -> str:
    """For one that was read only to learn its kind."""
    if text.lstrip("\ufeff").startswith("#!"):
        return f"{scripts.first_line(context, text)}\n"
    return "\0" * ("\0" in text)
