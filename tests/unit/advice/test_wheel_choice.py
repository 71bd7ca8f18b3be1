"""From cards, a Python and a system to an index and its pins."""

import pytest
from ansible_collections.gpulab.rocm.plugins.module_utils._advice.python.wheel_choice import Card, Wanted, choose
from ansible_collections.gpulab.rocm.plugins.module_utils._advice.python.wheel_indexes import INDEXES, parse_mirror
from ansible_collections.gpulab.rocm.plugins.module_utils._formats import gfx
from ansible_collections.gpulab.rocm.plugins.module_utils._formats.errors import Refused
from ansible_collections.gpulab.rocm.plugins.module_utils._formats.text import index_page, requirements

AMD, PYTORCH = "https://stable.repo.amd.com/rocm/whl-next/", "https://download.pytorch.org/whl/"
LAST_FOR_VEGA = ["torch==2.9.1+rocm6.3", "torchvision==0.24.1+rocm6.3", "torchaudio==2.9.1+rocm6.3"]


def pick(cards, python="3.12", frameworks="torch", **more):
    cards = [Card(each) for each in cards.split()] if isinstance(cards, str) else cards
    return choose(Wanted(frameworks.split(), cards, python, **more))


@pytest.mark.parametrize(
    ("cards", "extras"),
    [
        ("gfx1031", "device-gfx1031"),
        ("gfx1201", "device-gfx1201"),
        ("gfx1201 gfx1031", "device-gfx1031,device-gfx1201"),
        ([Card("gfx1031", ["gfx1030"])], "device-gfx1030,device-gfx1031"),
    ],
)
def test_amds_index_with_an_extra_for_each_target_in_use(cards, extras):
    chosen = pick(cards)
    (install,) = chosen.installs
    assert (install.index_url, chosen.overrides) == (AMD, {})
    assert install.pins == [
        f"torch[{extras}]==2.14.0+rocm10.1.0",
        f"torchvision[{extras}]==0.29.0a0+rocm10.1.0",
        "torchaudio==2.11.0.3+rocm10.1.0",
    ]


@pytest.mark.parametrize(
    ("cards", "overrides"),
    [("gfx900", {}), ("gfx906", {}), ("gfx90c", {"gfx90c": "gfx900"}), ("gfx1031 gfx906", {"gfx1031": "gfx1030"})],
)
def test_vega_gets_the_last_index_that_serves_it(cards, overrides):
    chosen = pick(cards)
    assert ([each[:2] for each in chosen.installs], chosen.overrides) == (
        [(LAST_FOR_VEGA, f"{PYTORCH}rocm6.3/")],
        overrides,
    )


@pytest.mark.parametrize(
    ("python", "glibc", "torch"),
    [("3.9", "2.34", "2.8.0+rocm6.3"), ("3.8", "2.30", "2.4.1+rocm6.1"), ("3.11", "2.27", "2.5.1+rocm6.1")],
)
def test_an_old_system_gets_an_old_build_under_the_override(python, glibc, torch):
    chosen = pick("gfx1031", python, glibc=glibc)
    assert (chosen.installs[0].pins[0], chosen.overrides) == (f"torch=={torch}", {"gfx1031": "gfx1030"})


def test_before_rocm_6_3_an_override_is_not_put_on_unlike_cards():
    assert pick("gfx1031 gfx1100", "3.8").runs_as == {"gfx1100": "gfx1100"}


@pytest.mark.parametrize(("cards", "served"), [("gfx906 gfx1151", "gfx906"), ("gfx1151 gfx906", "gfx1151")])
def test_where_no_index_has_both_the_better_card_is_served(cards, served):
    chosen = pick(cards)
    assert (list(chosen.runs_as), f"No build supports {cards.split()[1]}" in chosen.notes[0]) == ([served], True)


@pytest.mark.parametrize(("kernel", "is_warned"), [("6.8.0", False), ("6.12.1", True)])
def test_rdna1_on_a_new_kernel_is_warned_of(kernel, is_warned):
    assert ["launch nothing on gfx1010" in each for each in pick("gfx1010", kernel=kernel).notes] == [True] * is_warned


@pytest.mark.parametrize(
    ("cards", "more", "words"),
    [
        ("gfx803", {}, "name its files in wheels"),
        ("gfx1201", {"python": "3.15"}, "Python 3.9 or 3.10 or 3.11 or 3.12 or 3.13 or 3.14."),
        ("gfx1010", {"python": "3.9"}, "with Python 3.10 or"),
        ("gfx1031", {"python": "3.13t"}, "on Python 3.13t"),
        ("gfx1201", {"glibc": "2.27"}, "glibc 2.27"),
        ("gfx906", {"frameworks": "torch jax"}, "a build of torch alone"),
        ("gfx1100", {"frameworks": "tensorflow", "python": "3.13"}, "with Python 3.12."),
    ],
)
def test_there_is_no_guess(cards, more, words):
    with pytest.raises(Refused) as refused:
        pick(cards, **more)
    assert words in str(refused.value)


def test_frameworks_share_one_rocm_and_a_mirror_has_each_index_under_its_path():
    installs = pick("gfx1100", frameworks="jax tensorflow", mirror="http://lab/m").installs
    assert [each[:3] for each in installs] == [
        (
            [
                "rocm[libraries,device-gfx1100]==10.1.0",
                "jax_rocm10_plugin==0.11.1+rocm10.1.0",
                "jax_rocm10_pjrt==0.11.1+rocm10.1.0",
            ],
            "http://lab/m/rocm/whl-next/",
            None,
        ),
        (["jax==0.11.1", "jaxlib==0.11.1"], "http://lab/m/simple/", None),
        (["tensorflow-rocm==2.21.0+rocm10.1.0"], "http://lab/m/simple/", "http://lab/m/whl-multi-arch/"),
    ]


@pytest.mark.parametrize("index", INDEXES, ids=lambda index: index.rocm)
def test_a_row_names_known_targets_and_pins_that_pypi_cannot_answer(index):
    assert set(index.targets.split()) <= set(gfx.TARGETS)
    pins = [requirements.pinned(pin) for build in index.builds for pin in build.pins.split()]
    assert [name for name, version in pins if f"+rocm{index.rocm}" not in version and name != "rocm"] == []


@pytest.mark.parametrize("typed", ["lab/m", "file:///srv/m", "http://lab/m?token=s3cr3t", "htp://a:s3cr3t@lab"])
def test_a_bad_mirror_is_refused_and_not_quoted(typed):
    with pytest.raises(Refused, match=r"^rocm_python_mirror is not an http or https URL[^:]*$"):
        parse_mirror(typed)


def test_an_indexes_page():
    page = """<a href="/whl/torch-2.9.1%2Brocm6.3-cp312-cp312-manylinux_2_28_x86_64.whl#sha256=0">x</a>
    <A HREF='../torch-2.9.1%2Brocm6.3-cp312-cp312-win_amd64.whl'><a href=rocm-10.1.0.tar.gz><a href="notes.txt"><a>
    <a href="torch-2.9.1-cp313-cp313t-linux_x86_64.whl">"""
    urls = [link.url.partition("#")[0] for link in index_page.links_on(page, "http://lab/whl/rocm6.3/torch/")]
    wheels = {url: requirements.archive(index_page.file_name(url)) for url in urls}
    assert "http://lab/whl/rocm6.3/torch/rocm-10.1.0.tar.gz" in urls
    assert [url for url, wheel in wheels.items() if wheel and (wheel.suits("3.12") or wheel.suits("3.13"))] == [
        "http://lab/whl/torch-2.9.1%2Brocm6.3-cp312-cp312-manylinux_2_28_x86_64.whl"
    ]
