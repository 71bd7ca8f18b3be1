"""Small input cannot ask for much work or memory, and a broken part costs no more than itself."""

import io
import os
import struct
import zlib

import msgpack
import pytest
from ansible_collections.gpulab.rocm.plugins.module_utils._formats.binary import bundle, elf, kpack, ld_cache, tensile
from ansible_collections.gpulab.rocm.plugins.module_utils._formats.errors import FormatError
from ansible_collections.gpulab.rocm.plugins.module_utils._formats.text import index_page, kernel_options, slurm, urls

from unit import binaries
from unit.formats.parsers import PARSERS, WHEEL, cache_with_one_string, elf_with_one_string, repeated
from unit.machine import in_a_child

INDEX = "https://lab/torch/"


class Zeros(io.RawIOBase):
    """A sparse file of a terabyte."""

    def seek(self, offset, whence=0):
        return 1 << 40 if whence else offset

    def read(self, size):
        return b""


def ends(work):
    """The alarm only ends a hang: linear work takes under a second, and quadratic work hours."""
    return os.waitpid(in_a_child(work, 20), 0)[1] == 0


@pytest.mark.parametrize(
    "broken",
    [
        '<a href="http://[">',
        f'<a href="http://[/{WHEEL}">',
        "<![x]>",
        f'<a href="&#{"9" * 5000};">',
        '<!-- > <a href="a-1.tar.gz"> -->',
        "<script>'<a href=\"a-1.tar.gz\">'</script>",
    ],
    ids=["bracket", "bracket and file", "section", "long number", "comment", "script"],
)
def test_what_is_no_link_leaves_the_rest_of_an_index_page(broken):
    assert [link.url.partition("#")[0] for link in index_page.links_on(f'{broken}<a href="{WHEEL}">', INDEX)] == [
        INDEX + WHEEL
    ]


@pytest.mark.parametrize(
    "anchor",
    [
        '<a data-requires-python=">=3.8" href="a-1.tar.gz#sha256=0">',
        "<A\nHREF = 'a-1.tar.gz'/>",
        "<a title='href=\"b-1.tar.gz\"' href=a-1.tar.gz>",
        '<p>it\'s 1 < 2<a href="a&#45;1.tar.gz">',
    ],
)
def test_a_link_is_found_however_it_is_spelt(anchor):
    assert [link.url.partition("#")[0] for link in index_page.links_on(anchor, INDEX)] == [f"{INDEX}a-1.tar.gz"]


def test_an_empty_range_ends_a_slurm_list_at_once():
    def expand():
        assert slurm.expand("n[1-999999999][2-1]") == []

    assert ends(expand)


def test_ranges_in_a_slurm_list_multiply():
    assert slurm.expand("r[1-2]n[08-09,3-2],m") == ["r1n08", "r1n09", "r2n08", "r2n09", "m"]


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("name", "build"),
    [
        ("armoured key", PARSERS["armoured key"].shapes["blank_lines"]),
        ("Gres=", PARSERS["Gres="].shapes["long_kind"]),
        ("URLs in a text", repeated(b"://")),
        ("URLs in a text", repeated(b"a?")),
        ("fish", PARSERS["fish"].shapes["open_blocks"]),
        ("wheel's name", PARSERS["wheel's name"].shapes["long_platform"]),
    ],
)
def test_a_megabyte_of_repetition_is_read(name, build):
    assert ends(lambda: PARSERS[name].read(build(1 << 20)))


@pytest.mark.parametrize(
    ("text", "hidden"),
    [
        ("a://b@c@d/e?f=g@h i", "a://****@h i"),
        ("a://b@c/d?e=f", "a://****@c/d?****"),
        ("a?next=b://c@d", "a?****"),
        ("?a=b c?=d e@f://g", "?a=b c?=d e@f://g"),
    ],
)
def test_logins_and_queries_are_hidden_in_either_order(text, hidden):
    assert urls.hide(text) == hidden


def test_an_rpath_is_never_cut():
    folders = [f"/opt/spack/{index:0100}/lib" for index in range(200)]
    assert elf.parse(io.BytesIO(binaries.elf(rpath=":".join(folders)))).rpath == folders


def test_of_several_rpaths_only_one_counts():
    assert elf.parse(io.BytesIO(elf_with_one_string(1000, 3, tag=15))).rpath == ["/", "/"]


@pytest.mark.parametrize(
    "data",
    [elf_with_one_string(1, 5000), elf_with_one_string(1000, 4000), elf_with_one_string(1, 70_000, tag=15)],
    ids=["a long name", "one name, often", "a long rpath"],
)
def test_an_elf_file_with_too_much_text_is_refused(data):
    with pytest.raises(FormatError, match="bytes"):
        elf.parse(io.BytesIO(data))


def test_a_sparse_section_is_not_searched_to_its_end():
    def search():
        with pytest.raises(FormatError, match="between its offload bundles"):
            bundle.targets(Zeros(), 0, 1 << 40)

    assert ends(search)


def test_a_compressed_bundle_is_not_read_past_its_end():
    data = bytearray(binaries.compressed(binaries.bundle(["gfx1030"]), 2, "zlib"))
    struct.pack_into("<I", data, 8, 30)
    with pytest.raises(FormatError, match="cut short"):
        bundle.targets(io.BytesIO(data), 0, len(data))


@pytest.mark.parametrize("targets", [["gfx1100"] * 257, ["x" * 201]], ids=["many", "long"])
def test_a_kpack_archive_has_limits_on_its_targets(targets):
    with pytest.raises(FormatError, match="more than"):
        kpack.targets(io.BytesIO(binaries.kpack(targets)))


def test_a_cache_cannot_repeat_one_long_name():
    with pytest.raises(FormatError, match="damaged"):
        ld_cache.parse(cache_with_one_string(1000, 20_000))


def test_a_long_name_of_a_module_is_not_repeated_for_each_option():
    assert list(kernel_options.modprobe_conf(f"options {'m' * 300} a b")) == []


def test_little_is_decompressed_to_see_whether_a_shard_is_empty():
    shard = zlib.compress(msgpack.packb({"solutions": [], "library": [[]] * (1 << 20)}))
    with pytest.raises(FormatError, match="cut short"):
        tensile.holds_no_solutions("s.dat.zlib", shard)
