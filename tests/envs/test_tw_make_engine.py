"""The native engine for the games of `tw-make`, beside the compiled games."""

import copy
import json
import pickle
import subprocess
import sys

import numpy as np
import pytest
from making import game_file
from outside_games import tidying
from playing import GAME, make

import tw_envs
from tw_envs.cli import main
from tw_envs.core.random_play import random_action
from tw_envs.diagnostics.agreement import first_disagreement
from tw_envs.engines.tw_make import logic, rules
from tw_envs.engines.tw_make.game import Logic, UnknownGame
from tw_envs.engines.tw_make.loading import load_game
from tw_envs.engines.tw_make.logic import fingerprint

GAMES = ["treasure", "simple", "coin", "custom", "kitchen", "overfull", "keycards", "older", "gata"]


def data_of(name):
    return json.loads(game_file(name).with_suffix(".json").read_text())


def disagreement(name, oracle_share, opening=(), max_steps=40):
    arguments = {"files": game_file(name), "max_steps": max_steps}
    return first_disagreement(GAME, 0, oracle_share, opening=opening, **arguments)


@pytest.mark.filterwarnings("error::tw_envs.GameWarning")
@pytest.mark.parametrize("name", GAMES)
def test_the_engines_agree_on_the_walkthrough_on_detours_and_in_random_play(name):
    assert disagreement(name, 1.0, data_of(name)["metadata"].get("walkthrough", ()), max_steps=60) is None
    assert disagreement(name, 0.6) is None
    assert disagreement(name, 0.0, max_steps=25) is None


def test_the_engines_agree_on_names_within_names_and_on_large_scores():
    commands = (
        "take keycard A, take keycard, examine keycard, lock box with keycard, unlock box with keycard, open box, "
        "examine box, insert keycard into box, examine box, insert keycard A into A box, take keycard from box, "
        "take keycard A from A box, put keycard on table, take keycard from table, put keycard on low table, "
        "take pie, take apple pie, drop pie, examine pie, take pie, eat pie, close A box, examine table"
    ).split(", ")
    env = make(GAME, files=game_file("keycards"))
    env.reset()
    rewards = [env.step(env.action_from(command))[1] for command in commands]
    assert [reward for reward in rewards if reward] == [1100, -23]
    assert disagreement("keycards", 1.0, commands) is None


@pytest.mark.parametrize("backend", ["native", "textworld"])
def test_no_command_is_offered_for_food_that_is_gone(backend):
    """TextWorld itself goes on offering what was drunk, and what went into a meal made with overfull hands."""
    from tw_envs.engines.tw_make.planning import _commands, _Rehearsal

    env = make(GAME, files=game_file("overfull"), backend=backend)
    env.reset()
    state = env.engine.state
    assert len(state.held) > state.game.capacity
    drink = next(thing for thing, traits in state.traits.items() if "drinkable" in traits)
    fetcher, name = _Rehearsal(state), state.game.things[drink].name
    fetcher._hold(drink)
    for command in [*_commands(state, fetcher.actions), f"drink {name}"]:
        env.step(env.action_from(command))
    assert not [command for command in env.commands if name in command]
    while "eat meal" not in env.commands:
        env.step(env.oracle_action())
    for food, _, _ in state.game.recipe.ingredients:
        assert not [command for command in env.commands if state.game.things[food].name in command]


def test_a_bare_json_with_the_rules_of_textworld_commonsense_plays_alike_on_both_engines(tmp_path, monkeypatch):
    file = tidying(tmp_path)
    rules = Logic(slots=True, offers_inventory=False, tidying=True)
    assert rules in logic._KNOWN.values()
    monkeypatch.setitem(logic._KNOWN, fingerprint(json.loads(file.read_text())["KB"]["logic"]), rules)
    for oracle_share in (1.0, 0.3, 0.0):
        assert first_disagreement(GAME, 0, oracle_share, files=file, max_steps=30) is None
    assert tw_envs.references(GAME, files=file)["ceiling"] == 1


@pytest.mark.parametrize("backend", ["native", "textworld"])
def test_saved_play_goes_on_alike_in_another_env_however_often_it_is_restored(backend):
    env, other = (make(GAME, files=[game_file("coin"), game_file("kitchen")], backend=backend) for _ in range(2))
    env.reset(options={"game": 1})
    env.step(env.oracle_action())
    saved, endings = env.get_state(), []
    other.reset(options={"game": 0})
    for player, state in ((env, saved), (env, saved), (other, pickle.loads(pickle.dumps(saved)))):
        player.set_state(state)
        endings.append([(player.commands, player.step(player.oracle_action())[1:], player.text) for _ in range(6)])
    assert endings[0] == endings[1] == endings[2]


def test_a_wrong_rule_is_caught_by_the_command(monkeypatch, capsys):
    command = ["compare-engines", GAME, "--files", str(game_file("coin")), "--max-steps", "12"]
    main(command)
    assert "agree at every step of 1 games" in capsys.readouterr().out
    monkeypatch.setitem(rules._RULES, "inventory", lambda state: "You are carrying: nothing.")
    with pytest.raises(SystemExit, match=r"(?s)disagree.*carrying: nothing"):
        main(command)


@pytest.mark.parametrize("name", GAMES)
def test_every_offered_command_maps_to_itself_and_plays_as_itself(name):
    env, generator = make(GAME, files=game_file(name), max_steps=30), np.random.default_rng(0)
    for _ in range(3):
        env.reset()
        while env.playing:
            for index, command in enumerate(env.commands):
                assert (env.action_from(command), env.action_from(f" {command.upper()}.")) == (index, index)
                verb, noun, second = env.engine.actions[command]
                things = env.engine.state.game.things
                names = [things[each].name if each in things else each for each in (noun, second)]
                assert command.startswith(f"{verb} {names[0]}".strip())
                assert command.endswith(names[1] or names[0])
            env.step(env.oracle_action() if generator.random() < 0.3 else random_action(env, generator))


@pytest.mark.parametrize("name", GAMES)
def test_the_oracle_gets_the_top_score_and_wins_after_detours_or_says_why_not(name):
    env, generator = make(GAME, files=game_file(name)), np.random.default_rng(0)
    won = []
    for detour in range(0, 40, 4):
        env.reset()
        while env.playing and env.steps < detour:
            env.step(random_action(env, generator))
        obstacle = env.oracle_obstacle()
        while env.playing:
            env.step(env.oracle_action())
        won.append(env.turn.won)
        assert won[-1] == (obstacle is None)
        assert detour or env.turn.score == env.max_score
    assert sum(won) >= 3


def test_the_texts_keep_their_lines_capitals_and_punctuation():
    env = make(GAME, files=game_file("kitchen"))
    env.reset()
    env.step(env.action_from("examine cookbook"))
    assert '"Cooking: A Modern Approach (3rd Ed.)" and start reading:\n\nRecipe #1\n---------\n' in env.turn.feedback
    assert env.turn.description.startswith("-= Kitchen =-\n")


def test_a_native_game_is_played_without_importing_textworld():
    program = (
        f"import sys, gymnasium, tw_envs; env = gymnasium.make({GAME!r}, files={str(game_file('simple'))!r})\n"
        "env.reset(); env.step(0); print(env.unwrapped.backend, 'textworld' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == ["native", "False"]


def test_the_fingerprint_ignores_order_and_comments_but_not_a_rule():
    one, other = "type a {\n    x :: p -> q;\n}\n", "type b {\n    y :: r -> s;\n}\n"
    assert fingerprint(one + other) == fingerprint("# rules\n" + other + one.replace("q;", "q;  # why"))
    assert fingerprint(one + other) != fingerprint(one.replace("q", "s") + other.replace("s", "q"))


def room(data):
    return next(info for _, info in data["infos"] if info["type"] == "r")


def fact(name, *arguments):
    return {"name": name, "arguments": [{"name": each, "type": each.split("_")[0]} for each in arguments]}


def condition(data):
    return next(quest for quest in data["quests"] if quest["win_events"])["win_events"][0]["condition"]


@pytest.mark.parametrize(
    ("edit", "reason"),
    [
        (lambda data: data.update(version=2), "version 2"),
        (lambda data: data["KB"].update(logic=data["KB"]["logic"].replace("& closed(c) ->", "->")), "other rules"),
        (lambda data: room(data).update(desc="[if unvisited]Hello[end if]"), r"condition \[if unvisited\]"),
        (lambda data: room(data).update(desc="[one of]a[or]b[at random]"), r"markup \[one of\]"),
        (lambda data: room(data).update(desc="[if c_0 is open][if c_1 is open]a[end if][end if]"), "markup"),
        (lambda data: room(data).update(desc="There [is-are a list of things in the c_0]."), r"markup \[is-are"),
        (lambda data: room(data).update(desc="A café."), "character 'é'"),
        (lambda data: dict(data["infos"])["c_0"].update(name=dict(data["infos"])["c_1"]["name"]), "one name"),
        (lambda data: dict(data["infos"])["c_0"].update(definite="yon"), "unusual name"),
        (lambda data: data["world"].append(fact("eaten", "f_0")), r"fact eaten\(f_0\)"),
        (lambda data: data["world"].append(fact("open", "c_0")), "never combines"),
        (lambda data: data["world"].remove(fact("free", "r_1", "r_2")), "contradict"),
        (lambda data: data["quests"][0].update(repeatable=True), "more than once"),
        (lambda data: condition(data).update(preconditions=[fact("edible", "f_0")]), "asks for edible"),
        (lambda data: condition(data).update(preconditions=[fact("closed", "c_0")]), "before the first move"),
    ],
)
def test_what_the_native_engine_does_not_know_is_refused_with_the_reason(edit, reason):
    data = data_of("simple")
    load_game(copy.deepcopy(data))
    edit(data)
    with pytest.raises(UnknownGame, match=reason):
        load_game(data)
