import gzip
import json
from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
from playing import COOKING, FULL_COOKING_POOLS, make

import tw_envs
from tw_envs.cooking import pool
from tw_envs.cooking.generator import Skills, generate
from tw_envs.core.random_play import random_action
from tw_envs.diagnostics.agreement import first_disagreement
from tw_envs.engines.tw_make.game import FOODS, INVENTORY


def started(game=0, **arguments):
    env = make(COOKING, **arguments)
    env.reset(options={"game": game})
    return env


def test_a_seed_gives_the_game_that_tw_make_gives(own_games):
    theirs = json.loads((own_games / "cooking.json").read_text())
    skills = Skills(recipe=2, take=2, go=6, open=True, cook=True, cut=True)
    ours = json.loads(json.dumps(generate(skills, None, 1).serialize()))
    assert (ours["world"], ours["objective"]) == (theirs["world"], theirs["objective"])
    assert [(info["name"], info["desc"]) for _, info in ours["infos"]] == [
        (info["name"], info["desc"]) for _, info in theirs["infos"]
    ]


@pytest.mark.parametrize(("level", "rooms", "top_score"), [(1, 1, 4), (2, 1, 5), (3, 9, 3), (4, 6, 11)])
def test_each_level_has_gatas_rooms_and_top_score_and_the_oracle_reads_the_recipe(level, rooms, top_score):
    for game in range(3):
        env, commands, rewards = started(game, level=level, commands="gata"), [], 0
        while env.playing:
            commands.append(env.command_from(env.oracle_action()))
            _, reward, _, _, info = env.step(env.oracle_action())
            rewards += reward
        assert info == {"game": game, "is_success": True, "score": top_score, "max_score": top_score}
        assert (len(env.engine.state.game.rooms), rewards) == (rooms, top_score)
        assert next(each for each in commands if not each.startswith(("go", "open"))) == "examine cookbook"


def test_the_default_is_level_one_and_settings_take_tw_makes_defaults():
    assert make(COOKING).skills == make(COOKING, level=1).skills
    assert make(COOKING, recipe=2, cut="yes").skills == (2, 0, 1, False, False, True, False)
    assert FULL_COOKING_POOLS == {"train": 1000, "valid": 100, "test": 100}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"level": 7}, "level=7.*1, 2, 3, 4, 5, 6"),
        ({"level": 2, "drop": True}, "level=2 fixes drop"),
        ({"recipe": 2, "take": 3}, "take=3.*from 0 to 2"),
        ({"go": 7}, "go=7.*1, 6, 9, 12"),
        ({"cut": "sometimes"}, "cut='sometimes'"),
        ({"commands": "few"}, "'all', 'gata'"),
    ],
)
def test_a_bad_setting_is_named(arguments, message):
    with pytest.raises(tw_envs.UsageError, match=message):
        gym.make(COOKING, **arguments)


def test_no_test_recipe_has_a_food_prepared_as_in_training():
    def preparations(split):
        games = (started(game, level=4, split=split).engine.state.game for game in range(8))
        return {(game.things[food].name, *how) for game in games for food, *how in game.recipe.ingredients}

    from textworld.challenges.tw_cooking.cooking import FOOD_PREPARATIONS_SPLITS

    trained = {(food, *how) for food, ways in FOOD_PREPARATIONS_SPLITS["train"].items() for how in ways}
    assert preparations("train") <= trained
    assert not (preparations("valid") | preparations("test")) & trained


def test_gatas_filter_hides_looking_but_not_the_cookbook():
    hidden = set(started().commands) - set(started(commands="gata").commands)
    assert {"look", "examine fridge"} <= hidden
    assert {command.split()[0] for command in hidden} == {"look", "examine"}
    assert "examine cookbook" not in hidden


def test_the_bonus_is_paid_once_for_each_new_room():
    env, generator, bonuses = started(level=3, bonus=0.25), np.random.default_rng(0), 0
    titles = {env.turn.description.partition("\n")[0]}
    while env.playing:
        score = env.turn.score
        bonuses += env.step(random_action(env, generator))[1] - (env.turn.score - score)
        titles.add(env.turn.description.partition("\n")[0])
    assert bonuses == 0.25 * (len(titles) - 1) > 0


@pytest.mark.parametrize(("level", "capacity"), [(5, 100), (6, 5)])
def test_the_hard_levels_have_five_ingredients_and_twelve_rooms_and_the_oracle_wins(level, capacity):
    assert tw_envs.references(COOKING, level=level, games=2)["ceiling"] == 1
    game = started(level=level, split="test").engine.state.game
    assert (len(game.recipe.ingredients), len(game.rooms), game.max_score, game.capacity) == (5, 12, 17, capacity)


def with_all_in_hand(sizes_bind=True, **arguments):
    env = started(cook=True, cut=True, **arguments)
    env.sizes_bind, state = sizes_bind, env.engine.state
    for thing, described in state.game.things.items():
        if described.name == "knife" or (described.kind in FOODS and state.places[thing]):
            state.move(thing, INVENTORY)
    env.step(env.action_from("look"))
    assert len(env.turn.commands) > 127
    return env


def test_five_ingredients_offer_every_command_and_a_smaller_size_is_an_error():
    env = with_all_in_hand(recipe=5, take=5, game=1)
    assert env.commands == env.turn.commands
    with pytest.raises(tw_envs.UsageError, match=r"max_commands=100 is too small.*: give max_commands=511"):
        with_all_in_hand(recipe=5, take=5, game=1, max_commands=100)


def test_in_few_places_only_placing_gives_way_and_never_for_a_player_of_strings():
    env = with_all_in_hand(recipe=5, take=5, game=1, max_commands=127)
    left_out = set(env.turn.commands) - set(env.commands)
    assert len(env.commands) == 127
    assert {"insert"} <= {command.split()[0] for command in left_out} <= {"put", "insert"}
    while env.playing:
        env.step(env.oracle_action())
    assert env.turn.won
    env = with_all_in_hand(sizes_bind=False, recipe=5, take=5, game=1, max_commands=127)
    assert env.commands == env.turn.commands


@pytest.mark.parametrize("split", ["train", "valid", "test"])
def test_the_engines_agree(split):
    assert first_disagreement(COOKING, 1, 0.6, level=4, split=split, max_steps=40) is None


def test_games_are_made_once_and_a_damaged_one_is_made_again(tmp_path, monkeypatch):
    monkeypatch.setenv("TW_ENVS_CACHE", str(tmp_path))
    monkeypatch.setattr(pool, "_made", Counter())
    monkeypatch.setattr(pool, "_FEW", 3)
    first = started(games=6).turn
    assert len(list(tmp_path.rglob("*.gz"))) == 1
    (file,) = tmp_path.rglob("*.gz")
    file.write_bytes(file.read_bytes()[:100])
    assert started(games=6).turn == first
    started(1, games=6)  # the third that is missing
    assert len(list(tmp_path.rglob("*.gz"))) == 6
    monkeypatch.delattr(pool, "generate")
    assert len({started(game, games=6).turn.description for game in range(6)}) == 6


def test_a_seed_on_which_textworld_fails_is_passed_over(tmp_path, monkeypatch):
    def fails_at_first(skills, split, seed):
        return generate(skills, split, seed) if seed % 10**9 > 10**6 else np.random.RandomState(0).randint(0, 0)

    monkeypatch.setenv("TW_ENVS_CACHE", str(tmp_path))
    monkeypatch.setattr(pool, "generate", fails_at_first)
    assert make(COOKING, split="valid").pool.json(5)["metadata"]["seed"] == 10**9 + 10**6 + 5


def test_a_cached_file_that_holds_no_game_or_another_is_made_anew(tmp_path, monkeypatch):
    monkeypatch.setenv("TW_ENVS_CACHE", str(tmp_path))
    games = [pool.Pool(Skills(), "train", 2), pool.Pool(Skills(), "test", 2), pool.Pool(Skills(cut=True), "train", 2)]
    right = games[0].json(0)
    others = [games[0].json(1), games[1].json(0), games[2].json(0)]
    for content in [{}, [], None, right | {"world": []}, right | {"infos": 3}, *others]:
        games[0]._file(0).write_bytes(gzip.compress(json.dumps(content).encode()))
        assert games[0].json(0)["world"] == right["world"]
        assert games[0].json(0)["metadata"]["uuid"] == right["metadata"]["uuid"]


@pytest.mark.parametrize("level", [4, 6])
def test_the_searching_oracle_wins_and_is_dropped_when_an_agent_plays(level):
    env = make(COOKING, level=level, games=2, max_steps=200, oracle="searching").unwrapped
    for game in range(2):
        env.reset(options={"game": game})
        while env.playing:
            info = env.step(env.oracle_action())[4]
        assert info["is_success"]
    assert tw_envs.game_info(COOKING).teaching_arguments == ("oracle",)
