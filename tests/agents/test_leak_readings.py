"""The leak meter's kept readings, and their place beside QAit's scores."""

import csv
import re
from itertools import product
from pathlib import Path

import pytest
from playing import COIN, QAIT

from tw_agents.benchmark.comparison import compare
from tw_agents.benchmark.tables import make_tables
from tw_agents.cli import main
from tw_agents.evaluation.leaks import FILE, KEYS, leak_floor

READINGS = list(csv.DictReader(FILE.read_text("utf-8").splitlines()))
MAPS, VARIANTS = ("fixed", "random"), ("original", "strict", "sealed")


def test_every_kind_of_game_has_a_reading_and_no_other_game_has():
    for game in product(("location", "existence", "attribute"), MAPS, VARIANTS):
        assert 0 < leak_floor(QAIT, dict(zip(KEYS, game, strict=True))) < 1
    assert leak_floor(QAIT, {}) == leak_floor(QAIT, {"question": "location", "map": "fixed", "variant": "original"})
    assert leak_floor(COIN, {}) is None


def test_the_manual_quotes_the_readings():
    page = re.sub(" +", " ", (Path(__file__).parents[2] / "docs/qait.md").read_text("utf-8"))
    attributes = [row for row in READINGS if row["question"] == "attribute"]
    assert len(attributes) == 10 * len(MAPS) * len(VARIANTS)
    overall = {
        (row["variant"] == "sealed", f"{float(row['accuracy']):.2f}") for row in attributes if row["attribute"] == "all"
    }
    assert overall == {(False, "0.98"), (False, "0.99"), (True, "0.49")}
    assert "scores 0.98 to 0.99 in `original` and `strict`, and 0.49 in `sealed`" in page
    assert max(float(row["accuracy"]) for row in attributes if row["variant"] == "sealed") <= 0.53


@pytest.mark.parametrize("variant", ["strict", "sealed"])
def test_evaluate_prints_the_reading_of_the_variant_that_is_played(variant, capsys):
    main(["evaluate", "qait-attribute-random-sealed", "--games", "2", "--variant", variant])
    header, _, row = capsys.readouterr().out.splitlines()[-3:]
    shown = dict(zip(*([cell.strip() for cell in line.split("|")] for line in (header, row)), strict=True))
    assert float(shown["leak meter"]) == leak_floor(
        QAIT, {"question": "attribute", "map": "random", "variant": variant}
    )


def test_a_report_has_the_reading_beside_the_scores():
    rows = [row for table in make_tables(compare(["sealed"])) for row in table.rows]
    floor = leak_floor(QAIT, {"question": "attribute", "map": "fixed", "variant": "sealed"})
    assert ["qait-attribute-fixed-sealed", "(leak meter)", "", f"{floor:.3f}"] in rows
