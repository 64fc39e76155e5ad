"""`TW/ALFWorld-v0`, on small games of our own in the folders of ALFWorld's data."""

import pickle
import sys
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest
from households import game_data, write_data, write_game
from playing import ALFWORLD, assert_same, make

import tw_envs
from tw_envs import GameWarning, UsageError, Vocabulary, cli
from tw_envs.alfworld import TASKS, success_by_task
from tw_envs.alfworld.reference import compared_episodes
from tw_envs.engines.pddl.loading import load_game
from tw_envs.wrappers import Strings


def oracle_play(env, game, seed=0):
    env.reset(seed=seed, options={"game": game})
    commands = []
    while env.playing:
        commands.append(env.command_from(env.oracle_action()))
        env.step(env.oracle_action())
    return commands


def test_it_keeps_the_contract():
    tw_envs.check_game(ALFWORLD, episodes=2, detours=0.5)


def test_each_split_is_its_folder_and_the_spaces_are_the_same():
    cases = {"train": {}, "valid_train": {"train_on": "valid_train"}, "valid_seen": {"split": "valid"}}
    cases["valid_unseen"] = {"split": "test", "train_on": "valid_train"}
    for folder, arguments in cases.items():
        env = make(ALFWORLD, **arguments)
        assert [file.parts[-4] for file in env.files] == [folder] * 6
        assert env.observation_space == make(ALFWORLD).observation_space
    assert make(ALFWORLD, games=2).files == make(ALFWORLD).files[:2]
    assert [file.parts[-3].split("-")[0] for file in make(ALFWORLD, task="heat").files] == [TASKS["heat"]]


def test_only_the_official_games_count_wherever_the_data_lies(tmp_path, monkeypatch):
    train = write_data(tmp_path / ".cache/alfworld", splits=["train"]) / "json_2.1.1/train"
    write_game(train / "pick_and_place_simple-Egg-None-Shelf-1/a/game.tw-pddl", solvable=False)
    write_game(train / "pick_and_place_simple-EggSliced-None-Shelf-1/a/game.tw-pddl")
    write_game(train / "pick_and_place_with_movable_recep-Egg-Mug-Shelf-1/a/game.tw-pddl")
    usual = [file.parts[-3:] for file in make(ALFWORLD).files]
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("ALFWORLD_DATA")
    for data in (None, "~/.cache/alfworld", train.parent):
        assert [file.parts[-3:] for file in make(ALFWORLD, data=data).files] == usual


def test_errors_say_how_to_get_the_data(tmp_path, alfworld_data):
    with pytest.raises(UsageError, match=r"nowhere has no ALFWorld data.*alfworld-download"):
        make(ALFWORLD, data=tmp_path / "nowhere")
    with pytest.raises(UsageError, match="give the folder above it"):
        make(ALFWORLD, data=alfworld_data / "json_2.1.1/valid_seen")
    write_data(tmp_path, 1, splits=["valid_train"])
    with pytest.raises(UsageError, match=r"train has no solvable.*train_on='valid_train'"):
        make(ALFWORLD, data=tmp_path)
    with pytest.raises(UsageError, match="no game of task='cool'"):
        make(ALFWORLD, data=tmp_path, train_on="valid_train", task="cool")
    cut = write_game(tmp_path / "json_2.1.1/train/pick_and_place_simple-x/cut/game.tw-pddl")
    cut.write_bytes(cut.read_bytes()[:500])
    with pytest.raises(UsageError, match=r"cut/game\.tw-pddl is cut off"):
        make(ALFWORLD, data=tmp_path)


def test_observations_rewards_and_scores_by_task():
    env = make(ALFWORLD, task="pick")
    observation, _ = env.reset()
    decode = env.vocabulary.decode
    assert decode(observation["goal"]) == "your task is to : put a apple in shelf ."
    assert decode(observation["text"]).startswith("restart <|> welcome . around you , you see a cabinet 2 ,")
    assert decode(env.step(env.idle_action())[0]["text"]) == "<|> <|> nothing happens ."
    steps = [env.step(env.oracle_action()) for _ in range(4)]
    assert decode(steps[1][0]["text"]) == "take apple 1 from desk 1 <|> <|> you take the apple 1 ."
    offered = steps[1][0]["candidates"].reshape(env.action_space.n, -1)[steps[1][0]["action_mask"] == 1]
    assert list(map(decode, offered))[:2] == ["examine apple 1", "go to cabinet 1"]
    last = {"game": 0, "is_success": True, "task": "pick"}
    assert [step[1:] for step in steps] == [(0, False, False, {})] * 3 + [(1, True, False, last)]

    rows = tw_envs.evaluate(
        SimpleNamespace(predict=lambda seen, **_: (np.zeros(len(seen["text"]), int), None)), ALFWORLD
    )
    assert {row["steps"] for row in rows} == {50}
    assert success_by_task([*rows, last]) == {**dict.fromkeys(TASKS, 0), "pick": 0.5, "all": 1 / 7}


def test_with_detours_the_oracle_searches_and_still_wins_in_time():
    straight, searching = make(ALFWORLD), make(ALFWORLD, detours=0.9, max_steps=14)
    longer = 0
    for game in straight.every_game():
        commands = oracle_play(searching, game)
        assert searching.state.won
        assert commands == oracle_play(searching, game)
        longer += len(commands) > len(oracle_play(straight, game))
    assert longer >= 3
    assert len({tuple(oracle_play(searching, 0, seed)) for seed in range(5)}) > 2


def test_sizes_and_words_follow_the_games_and_never_change_them(tmp_path):
    problem = game_data()["pddl_problem"]
    drawers = [f"Tallboy_bar_{number}" for number in range(150)]
    problem = problem.replace("agent1 - agent", " ".join(["agent1 - agent", *drawers, "- receptacle"]))
    problem = problem.replace("(:init", "(:init" + "".join(f"(receptacleAtLocation {x} loc_bar_2)" for x in drawers))
    write_data(tmp_path, 1, splits=["train"])
    write_game(tmp_path / "json_2.1.1/valid_unseen/pick_and_place_simple-x/big/game.tw-pddl", pddl_problem=problem)
    env = make(ALFWORLD, data=tmp_path, split="test")
    observation, _ = env.reset()
    assert observation["action_mask"].sum() == 161
    assert "tallboy 150" in env.vocabulary.decode(observation["text"])
    assert env.observation_space == make(ALFWORLD, data=tmp_path).observation_space

    for name, size in {"max_commands": 100, "command_length": 3, "text_length": 300, "goal_length": 5}.items():
        small = make(ALFWORLD, data=tmp_path, split="test", **{name: size})
        with pytest.raises(UsageError, match=rf"big/game\.tw-pddl does not fit into {name}={size}"):
            small.reset()
        strings = Strings(small)
        assert strings.reset()[1]["commands"] == env.commands
        assert [strings.step(strings.hint())[1] for _ in range(4)] == [0, 0, 0, 1]
    with pytest.warns(GameWarning, match="lacks words"):
        make(ALFWORLD, vocabulary=Vocabulary(["go"])).reset()


def test_a_state_goes_on_alike_elsewhere_and_only_with_the_same_files(tmp_path, monkeypatch):
    env, other = make(ALFWORLD, detours=0.8), make(ALFWORLD, detours=0.8)
    env.reset(seed=1, options={"game": 3})
    env.step(env.oracle_action())
    state = pickle.loads(pickle.dumps(env.get_state()))
    other.set_state(state)
    while env.playing:
        assert_same(env.step(env.oracle_action()), other.step(other.oracle_action()))
    monkeypatch.setenv("ALFWORLD_DATA", str(write_data(tmp_path, edition="2021", splits=["train"])))
    with pytest.raises(UsageError, match="another game"):
        make(ALFWORLD, detours=0.8).set_state(state)


def test_a_vector_env_gives_what_single_envs_do():
    ours, theirs = (gym.make_vec(ALFWORLD, 3, vectorization_mode=mode, max_steps=4) for mode in (None, "sync"))
    assert_same(ours.reset(seed=0)[0], theirs.reset(seed=0)[0])
    for actions in np.random.default_rng(0).integers(12, size=(12, 3)):
        assert_same(ours.step(actions)[:4], theirs.step(actions)[:4])


class Twin:
    """Stands in for the reference, with our engine on the file that it is given."""

    def __init__(self, path):
        self.game = load_game(path)

    def reset(self):
        self.state = self.game.start
        return self.step(None)[0]

    def step(self, command):
        state = self.state = self.state if command is None else self.game.play(self.state, command)
        return {"feedback": state.feedback, "admissible_commands": list(state.commands), "won": state.won}, 0, False

    def close(self):
        pass


def test_the_comparison_finds_a_rule_that_differs(tmp_path, monkeypatch, capsys, alfworld_data):
    env = make(ALFWORLD)
    episodes = list(compared_episodes(env, 300, 0, Twin))
    assert (sum(len(each.commands) for each in episodes), episodes[-1].disagreement) == (300, None)
    write_data(tmp_path, edition="patched", splits=["train"])
    *_, last = compared_episodes(env, 300, 0, lambda path: Twin(tmp_path / path.relative_to(alfworld_data)))
    assert "with shelf 1" in last.disagreement
    monkeypatch.setitem(sys.modules, "fast_downward", None)
    with pytest.raises(SystemExit):
        cli.main(["alfworld-compare"])
    assert "pip install alfworld" in capsys.readouterr().err
