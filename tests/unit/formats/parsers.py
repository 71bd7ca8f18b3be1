"""The table of parsers, for the fuzz test and the benchmark."""

import io
import struct
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from types import ModuleType
from typing import NamedTuple

import msgpack as reference
import zstandard
from ansible_collections.gpulab.rocm.plugins.module_utils._formats import (
    card_names,
    gfx,
    kernels,
    locks,
    package_logs,
    times,
    versions,
)
from ansible_collections.gpulab.rocm.plugins.module_utils._formats.binary import (
    bundle,
    compression,
    elf,
    kpack,
    ld_cache,
    msgpack,
    openpgp,
    pe,
    target_list,
    tensile,
)
from ansible_collections.gpulab.rocm.plugins.module_utils._formats.kernel_log import clues, messages, records
from ansible_collections.gpulab.rocm.plugins.module_utils._formats.syntax import sh, sh_watch, sh_words
from ansible_collections.gpulab.rocm.plugins.module_utils._formats.text import (
    apt_sources,
    boot_menus,
    command_lines,
    environment,
    fish,
    index_page,
    kernel_options,
    lab_programs,
    logs,
    pyvenv,
    requirements,
    shell,
    slurm,
    tokens,
    urls,
    variable_values,
)
from ansible_collections.gpulab.rocm.plugins.module_utils._formats.text import environment_block as block
from ansible_collections.gpulab.rocm.plugins.module_utils._model import managed

from unit import binaries, boots, frameworks

EXEMPT = {
    "commands": "it only writes",
    "reads": "reads at an offset, for the parsers that are here",
    "build_variables": "it only writes",
    "errors": "holds no code",
    "executable_zip": "reads only what the collection itself has packed",
    "families": "is a table",
    "libraries": "is one pattern, for the name of a file",
    "lists": "it only writes",
    "prometheus": "it only writes",
    "sh_tokens": "is a part of sh",
    "sh_flow": "is a part of shell",
}


class Parser(NamedTuple):
    module: ModuleType
    read: Callable[[bytes], object]
    sample: bytes  # valid input
    words: Sequence[bytes] = ()  # pieces of its syntax
    shapes: Mapping[str, Callable[[int], bytes]] = {}  # each builds input of about so many bytes

    def long_inputs(self):
        """The sample and each word, over and over, and the shapes."""
        repeats = {repr(piece[:24]): repeated(piece) for piece in (self.sample, *self.words)}
        return {**repeats, **self.shapes}


def repeated(piece, before=b"", after=b""):
    return lambda size: before + piece * max(1, size // len(piece)) + after


def shown_command(text):
    [program] = lab_programs.parse([{"command": text}], "programs")
    return program.name, lab_programs.masked(program.words, lambda _word: False)


def of_text(module, function, sample, words, **shapes):
    """`words` are parted by `·`. A shape is a function, or the text before, in and after a repetition."""

    def read(data):
        found = function(data.decode(errors="replace"))
        return list(found) if isinstance(found, Iterator) else found

    def builder(shape):
        if callable(shape):
            return shape
        before, piece, after = (part.encode() for part in shape)
        return repeated(piece, before, after)

    pieces = [word.encode() for word in words.split("·")]
    return Parser(module, read, sample.encode(), pieces, {name: builder(shape) for name, shape in shapes.items()})


def from_stream(function):
    return lambda data: function(io.BytesIO(data))


def bundle_targets(data):
    return bundle.targets(io.BytesIO(data), 0, len(data))


def elf_with_one_string(entries, length, tag=1, segments=0):
    """Each entry of its dynamic table has that tag, and points at the same string."""
    table_at = 64 + 56 * (segments + 2)
    strings_at = table_at + 16 * (entries + 2)
    head = b"\x7fELF\x02\x01\x01" + bytes(9) + struct.pack("<HHIQQQI4xH6x", 3, 62, 1, 0, 64, 0, 0, segments + 2)
    loaded = struct.pack("<I4xQQ8xQ16x", 1, 0, 0, strings_at + length + 1)
    dynamic = struct.pack("<I4xQQ8xQ16x", 2, table_at, table_at, strings_at - table_at)
    table = struct.pack("<QQ", tag, 0) * entries + struct.pack("<QQQQ", 5, strings_at, 0, 0)
    return head + bytes(56 * segments) + loaded + dynamic + table + (b"/:" * length)[:length] + b"\0"


def cache_with_one_string(entries, length):
    string_at = 48 + 24 * entries
    head = b"glibc-ld.so.cache1.1" + struct.pack("<I24x", entries)
    return head + struct.pack("<4xII12x", string_at, string_at) * entries + b"x" * length + b"\0"


def master_of(stems):
    rows = [{"predicate": {"type": "TruePred"}, "library": {"type": "Placeholder", "value": stem}} for stem in stems]
    return reference.packb({"solutions": [], "library": {"rows": rows}})


def many_shards(size):
    return master_of(f"{binaries.SHARD}_{index}" for index in range(size // 120))


def default_of_grub(text):
    menu = boot_menus.grub(text, {})
    return boot_menus.grub_choice(menu.items, menu.default)


def watched(text):
    return shell.Shell().read(text, watch=sh_watch.Watch("V".__eq__, "V".__eq__, bool))


def suits(name):
    found = requirements.archive(name)
    return found and found.suits("3.12")


SHELL = (
    "export ·V=·$V·${V:-·${V}·}·{·'·\"·\\·\\\n·`·$(·(·)·\n·;· ·#·<<E\n·E\n·f() ·function ·. ·unset ·exec ·env ·-u ·a"
)
SHELL_SHAPES = {
    "open_quote": ('"', '\\"', ""),
    "open_command": ("$(", "$(a)", ""),
    "heredocs": lambda size: b"".join(b"<<E%d\nE%d\n" % (index, index) for index in range(size // 16)),
    "growing_value": ("export V=\n", "V=$V:x\n", ""),
}
VARIABLES = "V·=·V=1·export ·'·\"·\\·\\\n·a\\\n·\n·\r· ·#"
PACKED = [b"\x91", b"\x81", b"\xdc\xff\xff", b"\xd9", b"\xcb", b"\xc1", b"\xa4type", b"\xabPlaceholder", b"\x90"]
NUMBERS = [bytes(8), b"\xff" * 8, b"\1\0\0\0", b"\xff\xff\xff\x7f"]
MASTER = binaries.tensile_set("gfx1030")["TensileLibrary_lazy_gfx1030.dat"]
BUNDLE = binaries.bundle(["gfx1030"])
KEY = b"\x98\x06\x04abcde" + b"\xcd\x02me"
BEGIN, END = "-----BEGIN PGP PUBLIC KEY BLOCK-----", "-----END PGP PUBLIC KEY BLOCK-----"
URL = "https·://·@·a@·:·/·?·a?·=·#·;·[·]·%· ·a·a."
WHEEL = "torch-2.5.1+rocm6.2-cp312-cp312-linux_x86_64.whl"

# fmt: off
PARSERS = {
    "shell": of_text(shell, lambda text: shell.Shell().read(text), 'export V="${V:-1}"\n', SHELL, **SHELL_SHAPES),
    "shell, as a launcher": of_text(
        shell, lambda text: shell.Shell(launcher=True).read(text), "exec env V=1 ./app\n", SHELL, **SHELL_SHAPES
    ),
    "shell, watched": of_text(
        sh_watch, watched, "[ -d /a ] && export V=1\n", f"{SHELL}·[ -z · ]·&&·eval ·return·f\n·f() {{ g; }}\n·{{a·${{V:=", **SHELL_SHAPES
    ),
    "sh's grammar": of_text(
        sh, sh.commands, "if a; then b; fi\n", f"{SHELL}·if ·then ·elif ·fi·case a in ·;;·esac·for a in ·do ·done·[[ ·]]·|·=(·((·<(·time "
    ),
    "what is only for bash": of_text(sh_words, sh_words.only_for_bash, "V+=1\n", SHELL),
    "fish": of_text(
        fish, fish.read, "set -gx V 1\n", "set ·-x ·-e ·V ·export ·SETUVAR --export V:·\\x2e·if\n·function\n·end\n·'·\"·(·;·#·a",
        open_blocks=("", "if\na\n", ""),
    ),
    "/etc/environment": of_text(environment, environment.pam_environment, 'V="1"\n', VARIABLES),
    "pam_env.conf": of_text(environment, environment.pam_env_conf, "V DEFAULT=1\n", f'{VARIABLES}·DEFAULT=·OVERRIDE="'),
    "environment.d": of_text(environment, environment.environment_d_entries, "V = '1'\n", f"{VARIABLES}·$V·${{V:-·}}·V=$V$V\n"),
    "unit file": of_text(environment, environment.unit_lines, "[Service]\nUser=a\n", f"{VARIABLES}·[·;"),
    "Environment=": of_text(environment, environment.unit_environment, '"V=1" W=2 ', VARIABLES),
    "our block": of_text(
        block, lambda text: block.classify(text, {"V": "1"}), block.render({"V": "1"}),
        f'{block.BEGIN}\n·{block.END}\n·V="1"\n·#· ·a·\n',
    ),
    "modprobe.d": of_text(
        kernel_options, kernel_options.modprobe_conf, "options amdgpu dc=1\n", 'options ·install ·blacklist ·a ·=·"·\\\n·\n',
        long_module=lambda size: b"options " + b"m" * (size // 2) + b" a" * (size // 4),
    ),
    "kernel command line": of_text(kernel_options, kernel_options.command_line, "a.b=1 ", 'module_blacklist=·,·"· ·--·=·a'),
    "apt's .list": of_text(
        apt_sources, partial(apt_sources.parse, "a.list"), "deb [arch=amd64] http://a/b c main\n", "deb ·deb-src ·[·]·=· ·#·%·:·//·@·/·a·\n"
    ),
    "apt's .sources": of_text(
        apt_sources, partial(apt_sources.parse, "a.sources"), "Types: deb\nURIs: http://a\nSuites: b\nComponents: main\n\n",
        "URIs: ·Suites: ·Enabled: no·:· ·#·a·\n·\n ·\r",
    ),
    "boot entry": of_text(boot_menus, boot_menus.entry_fields, "options ro\n", "options· ·\t·a·\r·\n"),
    "grub.cfg": of_text(
        boot_menus, default_of_grub, boots.menu_entry("ro"), "menuentry a {\n·submenu ·{·}\n·set ·default=·a=$a$a\n·${·>·'·\"· ·\n·linux ",
        growing_value=("set a=x\n", "set a=$a$a\n", ""),
    ),
    "limine.conf": of_text(
        boot_menus, boot_menus.limine, "/A\ncmdline: ro\n", "/·/+a\n·:·a·=·${a}=·${a}·${·default_entry: 2\n·\n· ",
        growing_value=("${a}=x\n", "${a}=${a}${a}\n", ""),
    ),
    "kernel number": of_text(kernel_options, kernel_options.integer, "0x1f", "0x·0·9·f·+"),
    "slurm.conf": of_text(slurm, slurm.lines, "Name=gpu File=/dev/a\n", 'a·=· ·"·#·\\·a\\\n·\n'),
    "Slurm's lists": of_text(
        slurm, slurm.expand, "n[01-04,7],", "n·[·]·,·-·1·[2-1]·[1-999999999]·[1]",
        empty_ranges=("", "n[1-999999999][2-1],", ""), long_list=("n[", "1,", "1][2-1]"),
    ),
    "Gres=": of_text(slurm, slurm.gpu_counts, "gpu:navi:2,", "gpu:·a·1·:·,", long_kind=("gpu:", "a", "")),
    "index page": of_text(
        index_page, lambda text: index_page.links_on(text, "https://lab/torch/"), f'<a href="{WHEEL}#sha256=0">x</a>',
        f"<a ·<a href=\"·href=·\">·>·<·\"·'·=· ·http://[·//·{WHEEL}·<!--·<![·<script>·</·&#·9·%",
        attributes=("<a ", "a= ", ">"), long_number=('<a href="&#', "9", ';">'),
    ),
    "dpkg's holds": of_text(locks, locks.of_dpkg, "Package: a\nStatus: hold ok installed\n", "Package: ·a·\n·Essential: "),
    "versionlock.list": of_text(locks, locks.of_dnf4, "a-0:1-1.*\n", "a·-·0:·1·.*·!·#·\n"),
    "versionlock.toml": of_text(
        locks, locks.of_dnf5, '{name = "a", conditions = [{key = "evr", comparator = "=", value = "1"}]}',
        '[[packages]]·{·}·name·key·=· ·"·a·#·\n',
    ),
    "zypper's locks": of_text(
        locks, locks.of_zypper, "match_type: glob\nsolvable_name: a\n\n", "solvable_name: ·version: ·type: ·a·*·\n"
    ),
    "pyvenv.cfg": of_text(pyvenv, pyvenv.settings, "home = /usr/bin\n", "home·=· ·/·\n·a"),
    ".pth file": of_text(pyvenv, pyvenv.added_folders, "/src\nimport a\n", "import ·#· ·/·\n·a"),
    "requirement": of_text(requirements, requirements.pinned, "torch==2.5.1", "a·-·.· ·==·[·@"),
    "wheel's name": of_text(
        requirements, suits, WHEEL, "a·-·-1·.·.whl·.tar.gz·linux", long_platform=("a-1-py3-none-", "linux", ".whl")
    ),
    "URL's login": of_text(urls, lambda text: urls.login_arguments(urls.split_login(text)[1]), "https://a:b@c/d", URL),
    "URL, as shown": of_text(urls, urls.shown, "https://a:b@c/d?e=f", URL, many_logins=("https://", "a@", " !")),
    "mirror's URL": of_text(urls, urls.split_mirror, "https://a:b@c/d/simple?public", URL),
    "URL's path": of_text(tokens, tokens.may_be_in, "/pub/Zx81kQp0/simple", "/·a·A·1·-·%·%41·t"),
    "mistyped URL": of_text(urls, urls.is_mistyped, "a:b@c/d?e=f", URL),
    "URLs in a message": of_text(urls, urls.shorten, "See https://a:b@c/d?e=f ", URL),
    "URLs in a text": of_text(urls, urls.hide, "See https://a:b@c/d?e=f ", URL),
    "version": of_text(versions, versions.rocm_of_hip, "7.15.0", "1·1.·.·:· ·a"),
    "kernel's release": of_text(kernels, kernels.earliest_driver, "5.14.0-687.el9.x86_64", "1·1.·-1·.el·_·a"),
    "time": of_text(times, times.seconds, "2026-01-31T23:59:59Z", "2026·-01·T·23·:59·.·Z·+"),
    "version's order": of_text(versions, versions.natural_key, "6.8.0-44", "1·1.·a"),
    "targets": of_text(gfx, gfx.parse_list, "gfx1031,90c:xnack- ", "gfx·1031·,· ·:·'·["),
    "run's arguments": of_text(
        command_lines, lambda text: command_lines.of_run(text.split(" ")), "--like a b ", "--like·--like=·--·-· ·a"
    ),
    "wrappers": of_text(
        command_lines, lambda text: command_lines.unwrap(text.split(" ")), "V=1 env -u W nice -n 5 ",
        "env ·timeout ·-S·-u·-i ·--unset=·--·-· ·V=·a", splits=("env ", "-S", ""), options=("env ", "-u a ", ""),
    ),
    "a shell's arguments": of_text(
        command_lines, lambda text: command_lines.of_shell(text.split(" ")), "-eo pipefail ", "-·+·o·c·s·--rcfile· ·a"
    ),
    "Python's arguments": of_text(
        command_lines, lambda text: command_lines.of_python(text.split(" ")), "-u -W a ", "-·m·c·s·X·--· ·a"
    ),
    "a lab's command": of_text(
        lab_programs, shown_command, "V=1 ~/cli -p 'a b' --key=c ", "'·\"·\\·\n· ·$·|·~/·V=·-·--a=·env ·a"
    ),
    "record": of_text(managed, lambda text: managed.decode_record(text.encode(), 1), '{"schema": 1}', '[·{·"·:·9·,·\\u'),
    "Tensile file's name": of_text(tensile, tensile.target_in_name, "a_gfx1030.co", "_gfx1030·-xnack+·.dat·_"),
    "YAML master": of_text(
        tensile, lambda text: tensile.shard_stems("m.yaml", text.encode()), "type: Placeholder\n value: a\n",
        "type: Placeholder·value: · ·\n·a",
    ),
    "a variable's value": of_text(
        variable_values, lambda text: (variable_values.names_files(text), variable_values.relative_path_in("A", text)),
        "--a=/opt/x -I./y https://b/c lib/z.so.1", "/·./·~·.so·://·-I· ·:·a",
    ),
    "armoured key": of_text(
        openpgp, lambda text: openpgp.dearmour(text.encode()), openpgp.armour(KEY), f"{BEGIN}·{END}·\n· ·A·=",
        blank_lines=(BEGIN, "\n", END),
    ),
    "key": Parser(openpgp, openpgp.primary_fingerprints, KEY, [b"\x98", b"\xc6\xff", b"\xcd\0", b"\x04"]),
    "ELF": Parser(
        elf, from_stream(elf.parse), binaries.elf(["gfx1030"], ["libc.so.6"], "/lib"), NUMBERS,
        {
            "shared_name": lambda size: elf_with_one_string(size // 256, size // 32),
            "shared_rpath": lambda size: elf_with_one_string(size // 256, size // 32, tag=15),
            "segments": lambda size: elf_with_one_string(size // 256, 8, segments=size // 56),
            "sections": lambda size: binaries.elf(sections={f".{index}": b"" for index in range(size // 70)}),
        },
    ),
    "EFI program": Parser(pe, from_stream(partial(pe.texts, names=[".cmdline"])), boots.unified(), NUMBERS),
    "code object": Parser(elf, elf.code_object, binaries.code_object("gfx90a"), NUMBERS),
    "bundle": Parser(bundle, bundle_targets, BUNDLE, [*NUMBERS, b"CCOB", bundle.PLAIN]),
    "zstd bundle": Parser(bundle, bundle_targets, binaries.compressed(BUNDLE), NUMBERS),
    "zlib bundle": Parser(bundle, from_stream(bundle.unpack), binaries.compressed(BUNDLE, 2, "zlib"), NUMBERS),
    "compressed data": Parser(
        compression, lambda data: compression.decompress(io.BytesIO(data).read, 1 << 20), zstandard.compress(BUNDLE), NUMBERS,
        {
            "zlib": lambda size: zlib.compress(bytes(size), 0),
            "empty_blocks": repeated(bytes(3), before=compression.ZSTD_MAGIC + bytes(2)),
        },
    ),
    "log": Parser(
        logs, logs.clean, b'> Dec 31 02:41:19 node app[7]: \x1b[31m{"text": "a\\nb"}\r\n',
        [b"\n", b"\n>", b"\x1b[", b"\x1b]", b"[1", b"\\u", b"\\ud800", b"\\", b"\n10:00:00 a", b"\na ", b"\0", b"\xff"],
    ),
    "kernel's ring": Parser(
        records, records.of_ring, b"3,7,1500000,-;amdgpu: a\\x09b",
        [b"1,", b";", b"\\x", b"[ ", b"1.", b"]", b"<6>", b"kern  :err   : ", b"[Thu Jan  1 10:00:00 2026] ", b"a"],
    ),
    "kern.log": Parser(
        records, lambda data: [records.of_syslog(block) for block in records.blocks([data])],
        b"2026-01-01T10:00:00.5+01:00 node kernel: [    1.500000] a#011b\n", [b"Jan  1 10:00:00 ", b"#0", b"[ ", b"1", b"\n"],
    ),
    "package logs": Parser(
        package_logs,
        lambda data: (package_logs.last_day(data), [list(package_logs.entries(log, data, bool)) for log in package_logs.LOGS]),
        b"2026-01-01 10:00:00 upgrade a:amd64 1 2\n[2026-01-01T10:00:00+0100] [ALPM] upgraded a (1 -> 2)\n"
        b"2026-01-01T10:00:00Z SUBDEBUG Erase: a-1:2-3.x86_64\n",
        [b"\n2026-01-01 10:00:00 install ", b"\n2026-01-01T10:00:00Z SUBDEBUG Erase: ", b"a-", b"1.", b" <none>", b"\0", b"\n["],
    ),
    "kernel's message": of_text(
        messages, lambda text: (messages.recognise(text), messages.process_in(text)),
        "amdgpu 0000:03:00.0: amdgpu:  in process a pid 12 thread a pid 12",
        "amdgpu: ·[drm:·[drm] ·ring ·Process · pid 1· thread ·[·{1}·1·a· ·\n",
    ),
    "kernel's log, sifted": Parser(clues, clues.may_matter, b"amdgpu: GPU reset begin!\n", [b"amdgpu", b"fai"]),
    "amdgpu.ids": Parser(
        card_names, lambda data: card_names.from_amdgpu_ids(data, 0x73DF, 0xC1), b"73DF,\tC1,\tAMD Radeon RX 6700 XT\n",
        [b"\n73DF,", b"\n73DF,\tC1,\t", b"0", b" ", b"a", b"\xff"],
    ),
    "pci.ids": Parser(
        card_names, lambda data: card_names.from_pci_ids(data, 0x73DF), b"1002  AMD\n\t73df  Navi 22 [Radeon RX 6700]\n",
        [b"\n1002 ", b"\n\t73df  ", b"[", b"]", b" ", b"\xff"],
    ),
    "kpack": Parser(
        kpack, from_stream(kpack.targets), binaries.kpack(["gfx1100"]), PACKED,
        {"targets": lambda size: binaries.kpack(["gfx1100"] * (size // 8))},
    ),
    "XLA's targets": Parser(
        target_list, from_stream(lambda stream: target_list.read(stream, elf.parse(stream))),
        frameworks.with_arrays(frameworks.XLA_LIST), NUMBERS,
        {"one_array": lambda size: frameworks.with_arrays(["gfx908"] * (size // 24))},
    ),
    "kpack's paths": Parser(kpack, kpack.search_paths, reference.packb({"kpack_search_paths": ["a"]}), PACKED),
    "ld.so.cache": Parser(
        ld_cache, ld_cache.parse, cache_with_one_string(2, 8), NUMBERS,
        {"shared_name": lambda size: cache_with_one_string(size // 48, size // 2)},
    ),
    "MessagePack": Parser(msgpack, msgpack.decode, MASTER, PACKED, {"lists": lambda size: reference.packb([[]] * size)}),
    "master": Parser(tensile, partial(tensile.shard_stems, "m.dat"), MASTER, PACKED, {"shards": many_shards}),
    "master, retargeted": Parser(
        tensile, lambda data: tensile.retarget_master(data, "gfx1030", "gfx1031"), MASTER, PACKED, {"shards": many_shards}
    ),
    "master, made generic": Parser(tensile, tensile.generic_master, MASTER, PACKED, {"shards": many_shards}),
    "shard": Parser(tensile, partial(tensile.holds_no_solutions, "s.dat.zlib"), zlib.compress(binaries.EMPTY_SHARD), PACKED),
}
# fmt: on
