"""`textworld_gym` gives what TextWorld's own env gives."""

import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import textworld
import textworld.gym
from households import write_data, write_game
from making import game_file
from textworld import EnvInfos

from tw_envs import GameWarning, UsageError, textworld_gym
from tw_envs.interop.inform_play import InformPlay

COMPARING = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/textworld_interface.py"))


@pytest.mark.parametrize("name", ["coin", "simple", "aimless", "kitchen", "keycards", "older", "gata"])
def test_every_field_is_textworlds_at_every_step(name):
    file = str(game_file(name))
    for seed, wild_share, request in [(1, 0, "every field"), (2, 0.3, "every field"), (3, 0.3, "no logic")]:
        commands = COMPARING["episode"](file, seed, wild_share)[:20]
        assert list(COMPARING["differences"](file, COMPARING["REQUESTS"][request], commands)) == []


def test_admissible_commands_need_no_interpreter_and_a_json_is_enough(monkeypatch, tmp_path):
    request = EnvInfos(facts=True, policy_commands=True, won=True)
    textworld_gym(game_file("simple")).reset()  # the banner is read once
    monkeypatch.delattr(InformPlay, "_hand_over")
    env = textworld_gym(shutil.copy(game_file("simple").with_suffix(".json"), tmp_path), request)
    for command in env.reset()[1]["policy_commands"]:
        *_, done, infos = env.step(command)
    assert (done, infos["won"]) == (True, True)


def test_a_batch_has_textworlds_order_limit_resets_and_wrappers():
    class Shouting(textworld.core.Wrapper):
        def step(self, command):
            state, score, done = super().step(command)
            state.feedback = state.feedback.upper()
            return state, score, done

    files = [str(game_file(name)) for name in ("simple", "coin", "keycards")]
    options = {"batch_size": 2, "auto_reset": True, "max_episode_steps": 2, "wrappers": [Shouting]}
    options |= {"request_infos": EnvInfos(objective=True, moves=True), "asynchronous": False}
    plays = []
    for env in (textworld.gym.make(textworld.gym.register_games(files, **options)), textworld_gym(files, **options)):
        env.seed(3)
        env.skip(1)
        plays.append([[env.reset(), *(env.step(["look", "go east"]) for _ in range(4))] for _ in range(2)])
        env.close()
    assert plays[0] == plays[1]


@pytest.mark.parametrize("first", ["look", "jump"], ids=["native", "interpreter"])
def test_commands_that_would_crash_the_interpreter_or_write_files_are_not_understood(first, monkeypatch, tmp_path):
    env = textworld_gym(game_file("coin"))
    monkeypatch.chdir(tmp_path)
    env.reset()
    env.step(first)
    for command in ("save", "look then quit", "script", "look\nlook", "\\help", "\0", "é" * 200):
        assert "not a verb I recognise" in env.step(command)[0]
    assert list(tmp_path.iterdir()) == []


def test_alfworlds_users_get_their_extras_and_the_official_games(tmp_path):
    class AlfredDemangler:
        shuffle = False

    split = write_data(tmp_path, 3, splits=["valid_unseen"]) / "json_2.1.1/valid_unseen"
    official = set(map(str, split.glob("*/*/game.tw-pddl")))
    write_game(split / "pick_and_place_simple-AppleSliced-None-Shelf-1/trial/game.tw-pddl")
    unsolvable = write_game(split / "pick_and_place_simple-Apple-None-Shelf-1/trial/game.tw-pddl", solvable=False)
    request = EnvInfos(won=True, admissible_commands=True, facts=True, extras=["gamefile", "expert_plan"])
    with pytest.warns(GameWarning, match="is left out"):
        env = textworld_gym(split, request, batch_size=3, wrappers=[AlfredDemangler()])
    texts, infos = env.reset()
    assert set(infos["extra.gamefile"]) == official == set(env.gamefiles)
    assert all("Your task is to" in text for text in texts)
    first_facts = infos["facts"]
    texts, scores, dones, infos = env.step(["dance"] * 3)
    assert (texts, infos["facts"]) == (("Nothing happens.",) * 3, first_facts)
    while not all(dones):
        _, scores, dones, infos = env.step([plan[0] for plan in infos["extra.expert_plan"]])
    assert (scores, infos["won"]) == ((1, 1, 1), [True] * 3)
    assert all(set(now) != set(then) for now, then in zip(infos["facts"], first_facts, strict=True))
    assert textworld_gym(unsolvable).gamefiles == [str(unsolvable)]


def test_mistakes_are_named(tmp_path):
    file = game_file("coin")
    (tmp_path / "cut.tw-pddl").write_text('{"pddl_domain": ')
    for make, message in [
        (lambda: textworld_gym(file, {"facts": True}), "give a textworld.EnvInfos"),
        (lambda: textworld_gym(file, batch_size=0), "number of envs"),
        (lambda: textworld_gym(tmp_path), "cut.tw-pddl is cut off"),
        (lambda: textworld_gym(file, batch_size=2).step(["look"]), "each of the 2 games"),
        (lambda: textworld_gym(file).step("look"), "call reset"),
    ]:
        with pytest.raises(UsageError, match=message):
            make()


def test_importing_the_games_loads_no_large_library():
    large = {"torch", "textworld", "openenv", "fastapi", "uvicorn", "openai", "transformers", "trl", "datasets"}
    code = f"import sys, tw_envs, tw_envs.cli; print(*{large} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == []
