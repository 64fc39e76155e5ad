from collections import Counter

import gymnasium as gym
import pytest
import textworld
from playing import COIN, make
from textworld.challenges.tw_coin_collector import coin_collector

from tw_envs.world.description import NO_EXIT, opposite


@pytest.mark.parametrize(("mode", "rooms_per_level"), [("easy", 1), ("medium", 2), ("hard", 3)])
@pytest.mark.parametrize("level", [1, 2, 10, 150])
def test_the_map_is_a_tree_and_the_solution_has_level_commands(mode, rooms_per_level, level):
    env = make(COIN, mode=mode, level=level, max_steps=level, bonus=0.5)
    env.reset(seed=level)
    exits = env.engine.world.exits
    links = [(room, way, other) for room, row in enumerate(exits) for way, other in enumerate(row) if other != NO_EXIT]
    assert len(exits) == rooms_per_level * level
    assert len(links) == 2 * (len(exits) - 1)
    assert all(exits[other][opposite(way)] == room for room, way, other in links)
    steps = [env.step(env.oracle_action()) for _ in range(level)]
    assert [step[1] for step in steps] == [0.5] * (level - 1) + [1.0]
    assert steps[-1][2:4] == (True, False)  # a win on the last step is a win


def test_first_rooms_and_directions_vary():
    env, commands, texts = make(COIN), Counter(), set()
    for seed in range(400):
        texts.add(env.reset(seed=seed)[0]["text"].tobytes())
        commands[env.command_from(env.oracle_action())] += 1
    assert len(texts) > 390
    assert len(commands) == 4
    assert min(commands.values()) > 70


def test_even_the_smallest_worlds_are_in_one_split_only():
    texts = []
    for split in ("train", "valid", "test"):
        env = make(COIN, level=1, split=split, games=1000)
        texts.append({env.reset(options={"game": game})[0]["text"].tobytes() for game in range(1000)})
    assert len(set.union(*texts)) == sum(map(len, texts))


def test_feedback_bonus_and_truncation():
    env = make(COIN, level=2, max_steps=7)
    env.reset(seed=0)
    forward = env.command_from(env.oracle_action())
    back = {"north": "south", "south": "north", "east": "west", "west": "east"}[forward.split()[1]]
    expected = [
        (f"go {back}", 0, "You can't go that way."),
        ("take coin", 0, "You can't see any such thing."),
        ("take north", 0, "You must name something more substantial."),
        (forward, 1, ""),
        ("go coin", 0, "That's not something you can enter."),
        (f"go {back}", 0, ""),
        (forward, 0, ""),
    ]
    for command, bonus, feedback in expected:
        _, reward, terminated, truncated, info = env.step(env.action_from(command))
        _, echo, _, reply = env.sections()
        assert (echo.lower(), reward, reply) == (command, bonus, feedback)
    assert (terminated, truncated, info["is_success"]) == (False, True, False)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"mode": "extreme"}, "mode='extreme'.*'easy', 'medium', 'hard'"),
        ({"level": 0}, "level=0.*from 1 to 10000"),
        ({"level": 10**12}, "from 1 to 10000"),
        ({"level": "ten"}, "level='ten'"),
        ({"level": 34, "mode": "hard", "backend": "textworld"}, "level=34.*from 1 to 33"),
    ],
)
def test_a_bad_argument_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        gym.make(COIN, **arguments)


@pytest.mark.parametrize("level", [10, 120, 233])
def test_rooms_from_textworlds_own_generator_have_no_unknown_word(level, monkeypatch):
    monkeypatch.setattr(textworld.GameMaker, "set_walkthrough", lambda *_: None)  # it compiles the game
    options = textworld.GameOptions()
    options.seeds = level
    game, vocabulary = coin_collector.make({"level": level}, options), make(COIN).vocabulary
    for room in game.world.rooms:
        text = f"-= {game.infos[room.id].name} =- {game.infos[room.id].desc}"
        assert vocabulary.unknown_id not in vocabulary.encode(text), text


@pytest.mark.parametrize("games", [3, None], ids=["tabulated", "plain"])
def test_the_winning_step_can_earn_the_bonus_too(games):
    envs = gym.make_vec(COIN, 2, level=1, games=games, bonus=0.5, bonus_on_win=True)
    envs.reset(seed=0)
    take_coin = make(COIN).action_from("take coin")
    assert envs.step([take_coin, take_coin])[1].tolist() == [1.5, 1.5]
