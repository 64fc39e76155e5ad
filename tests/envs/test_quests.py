import numpy as np
import pytest
from playing import CHOICE, WORDS, assert_same, make

import tw_envs
from tw_envs.quests import catalogue
from tw_envs.quests.generator import commands_of_split


@pytest.mark.parametrize(("split", "size"), [("train", 2000), ("valid", 1000), ("test", 1000)])
def test_the_oracle_wins_every_game_at_the_papers_lengths_with_the_splits_own_entities(split, size):
    env = make(CHOICE, split=split)
    shown = env.demonstrations()
    assert shown.lengths.tolist() == [11, 4, 8, 6, 8, 1, 6, 10, 10, 8] * (size // 10)
    assert np.flatnonzero(shown.steps["reward"]).tolist() == (shown.lengths.cumsum() - 1).tolist()
    words = set(env.vocabulary.decode(np.unique(np.hstack([shown.steps["goal"], shown.steps["text"]]))).split())
    assert "<unk>" not in words
    assert words & {*catalogue.ALL_COLOURS, *catalogue.ALL_MATERIALS} == {
        *catalogue.COLOURS[split],
        *catalogue.MATERIALS[split],
    }
    assert len({(world.quest, world.names) for world in map(env.world, range(size))}) == size
    with pytest.raises(ValueError, match=f"games={size + 1}.*from 1 to {size}"):
        make(CHOICE, split=split, games=size + 1)


def test_the_longest_quest_and_its_goal():
    env, commands = make(WORDS, quest=0), []
    env.reset(options={"game": 0})
    while env.playing:
        commands.append(env.command_from(env.oracle_action()))
        env.step(env.oracle_action())
    assert ", ".join(commands) == (
        "go west, take red key, go east, unlock red chest with red key, open red chest, take blue key from red chest, "
        "take shampoo from red chest, go west, unlock blue chest with blue key, open blue chest, "
        "insert shampoo into blue chest"
    )
    goal = [word for word in env.vocabulary.decode(map(ord, env.goal)).split() if word in ("west", "east", "shampoo")]
    assert goal == ["west", "east", "shampoo", "west", "shampoo"]
    assert env.action_space.nvec.tolist() == [53] * 6


def test_different_states_look_the_same():
    env = make(WORDS, quest=0)
    first = env.reset(options={"game": 0})[0]
    for command in ("go west", "take red key"):
        env.step(env.action_from(command))
    assert_same(env.step(env.action_from("go east"))[0], first)


def test_words_that_make_no_command_reach_no_engine(monkeypatch):
    env = make(WORDS, quest=5)
    first = env.reset(seed=0)[0]
    monkeypatch.setattr(env.engine, "play", None)
    for command in ("go west chest", "west go", "take key", "open shampoo"):
        assert_same(env.step(env.action_from(command))[:4], (first, 0.0, False, False))


def test_admissible_candidates_are_those_that_change_the_game():
    env, generator = make(CHOICE, quest=0, max_steps=300), np.random.default_rng(0)
    env.reset(seed=0)
    while env.playing:
        before, offered = env.engine.state.copy(), len(env.commands)
        assert env.action_masks().tolist() == [True] * offered + [False] * (10 - offered)
        env.step(9)
        assert env.engine.state == before
        if env.playing:
            env.step(generator.integers(offered))
            assert env.engine.state != before


def test_sampled_candidates_hold_the_experts_command_anywhere_among_nine_others():
    env = make(CHOICE, candidates="sampled", split="test")
    steps = env.demonstrations(200).steps
    assert np.bincount(steps["action"]).min() > 100
    for row in steps["candidates"][:200]:
        commands = {env.vocabulary.decode(tokens) for tokens in row.reshape(10, 6)}
        assert len(commands) == 10
        assert commands <= set(commands_of_split("test"))


def test_action_precision_forgives_colours_alone():
    env = make(WORDS)

    class Script:
        def predict(self, observation, state, episode_start, deterministic):
            turn = 0 if state is None else state
            return np.array(
                [env.action_from(["go west", "take blue key", "go west", "open red chest"][turn])]
            ), turn + 1

    assert tw_envs.imitation_scores(Script(), WORDS, quest=1, games=1) == {"accuracy": 0.25, "action_precision": 0.5}


def test_candidates_from_all_splits_bring_the_other_splits_colours():
    def offered(candidates):
        env = make(CHOICE, candidates=candidates, split="test")
        return {
            word for seed in range(9) for word in env.vocabulary.decode(env.reset(seed=seed)[0]["candidates"]).split()
        }

    assert {"red", "purple", "green"} & offered("all-splits") == {"red", "purple", "green"}
    assert {"red", "purple", "green"} & offered("sampled") == {"green"}
