"""`evaluate`, the references and the `tw-envs` command."""

import io

import numpy as np
import pytest
from playing import COIN, QAIT, Repeater, make

import tw_envs
from tw_envs.cli import main
from tw_envs.diagnostics import speed


def test_the_ceilings():
    assert tw_envs.references(COIN, mode="hard", level=30, max_steps=200, games=20) == {"random": 0, "ceiling": 1}
    assert tw_envs.references(COIN, mode="hard", level=30, games=20)["ceiling"] == 0
    assert 0.9 < tw_envs.references(QAIT, question="existence")["ceiling"] < 0.99
    assert tw_envs.references(QAIT, question="existence", variant="strict")["ceiling"] == 1


@pytest.mark.parametrize("split", ["test", "train"])
def test_evaluate_plays_each_game_once_whatever_the_number_of_envs(split):
    agent = Repeater(make(QAIT, question="existence").action_from("answer yes"))
    results = [tw_envs.evaluate(agent, QAIT, split=split, games=10, n_envs=n, question="existence") for n in (1, 3, 16)]
    assert results[0] == results[1] == results[2]
    assert [row["game"] for row in results[0]] == list(range(10))
    assert all(row["is_success"] == (row["answer"] == "yes") and row["steps"] == 1 for row in results[0])


def test_evaluate_carries_state_and_passes_masks():
    class Counter:
        deterministic = True

        def predict(self, observation, state, episode_start, deterministic, action_masks):
            assert deterministic
            assert action_masks.all()
            (count,) = state or (np.zeros(len(episode_start), int),)
            count = np.where(episode_start, 1, count + 1)
            return np.where(count[:, None] == 3, [1, 4], [1, 0]), (count,)  # take the coin on the third step

    rows = tw_envs.evaluate(Counter(), COIN, level=1, games=7, n_envs=2)
    assert [(row["steps"], row["is_success"], row["deterministic"]) for row in rows] == [(3, True, True)] * 7


def test_evaluate_refuses_an_endless_split_and_a_misspelt_argument():
    with pytest.raises(ValueError, match="games=100"):
        tw_envs.evaluate(Repeater([0, 0]), COIN, split="train")
    with pytest.raises(ValueError, match=r"'levle'.*'level'"):
        tw_envs.evaluate(Repeater([0, 0]), COIN, levle=3)


def test_list(capsys):
    main(["list"])
    assert f"{QAIT}: Explore" in capsys.readouterr().out


def test_play(capsys, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("?\nhint\ndance\nTake the coin!\n"))
    main(["play", COIN, "--level", "1"])
    printed = capsys.readouterr().out
    assert all(part in printed for part in ("noun: north", "take coin", "not a command", "You won!"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["play", "TW/Zork-v0"], "'TW/Zork-v0' is not valid: choose from 'TW/CoinCollector-v0'"),
        (["play", COIN, "--level", "0"], "level=0"),
        (["play", COIN, "--question", "location"], "'question' is not valid"),
        (["play", COIN, "--split", "test", "--game", "100"], "from 0 to 99"),
    ],
)
def test_a_mistake_ends_in_one_line(arguments, message, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(arguments)
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


def test_speed_measures_every_case_against_textworld(monkeypatch):
    brief = {case: (arguments, 2, target) for case, (arguments, _, target) in speed._LEARNING_BATCHES.items()}
    monkeypatch.setattr(speed, "_LEARNING_BATCHES", brief)
    baseline, *ours, interpreted, cooking = speed.measure(rounds=1, warm_up=1)
    assert baseline.ratio == 1
    assert [case.target for case in ours] == [100, 1500, 20, 60, None, 60, None, 500, None, 500, None]
    assert ours[4].case.endswith("first 512 steps")
    assert all(case.ratio == case.steps_per_second / baseline.steps_per_second for case in ours)
    assert (interpreted.ratio, cooking.target) == (1, 100)
    assert cooking.ratio == cooking.steps_per_second / interpreted.steps_per_second


def test_compare_engines_and_statistics_commands(capsys):
    main(["compare-engines", COIN, "--count", "1", "--level", "4"])
    main(["qait-statistics", "--games", "5"])
    printed = capsys.readouterr().out
    assert "agree at every step of 1 games" in printed
    assert "6.000 ± 0.000" in printed
