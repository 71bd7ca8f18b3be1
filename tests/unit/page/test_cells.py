"""No part of the CSV file is a formula, wherever a spreadsheet splits it."""

import csv
import re
import shlex

import pytest
from ansible_collections.gpulab.rocm.plugins.module_utils._formats.text import commands
from ansible_collections.gpulab.rocm.plugins.plugin_utils._outcome import Failure, Outcome
from ansible_collections.gpulab.rocm.plugins.plugin_utils._report import fleet, render, rows

FORMULAS = ["=1+1", "+1+1", "-1+1", "@SUM(1)", "-SUM(1)", ' "=1+1"', "\uff1d1+1"]


def sheet(message, host="node"):
    report = fleet.report([fleet.host_entry(host, Outcome(None, failure=Failure(message)))])
    return render.spreadsheet(rows.of_report(report))


def read_back(message):
    return next(csv.DictReader(sheet(message).splitlines()))["message"]


@pytest.mark.parametrize("separator", ",;|: \t\n")
def test_no_piece_begins_as_a_formula(separator):
    for formula in FORMULAS:
        text = sheet(f"{formula}{separator}{formula}{separator}", host=f"a{separator}{formula}")
        pieces = [piece.lstrip('" ') for piece in re.split("[,;|: \t\r\n]", text)]
        signed = [piece for piece in pieces if piece.startswith(tuple("=+-@\uff1d"))]
        assert [piece for piece in signed if not re.fullmatch("--?[a-z]+", piece)] == []  # the fix names an option


def test_a_cell_with_a_semicolon_is_quoted():
    assert sheet("down", host="a;=1+1").splitlines()[1].startswith("\"a;''=1+1\",failed,")


@pytest.mark.parametrize(
    "text", ['Add -K, or "--check --diff".', "torch==2.5; A=1", "a = b - c", "It gave -12.", "snap connect -- x"]
)
def test_ordinary_text_is_read_back_as_it_was(text):
    assert read_back(text) == text


def test_a_command_keeps_its_words():
    words = ["ln", "-s", "/srv/a;=$(touch x);=b", "a,-b", "@c", "/srv/ =1'; +2"]
    assert shlex.split(read_back(commands.line(*words))) == words
