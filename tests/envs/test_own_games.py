import json
import re
import shutil

import gymnasium as gym
import pytest
from playing import GAME, make

import tw_agents
import tw_envs
from tw_agents.cli import main


def walkthrough(game):
    return json.loads(game.with_suffix(".json").read_text())["metadata"]["walkthrough"]


@pytest.mark.filterwarnings("error::tw_envs.GameWarning")
@pytest.mark.parametrize("name", ["cooking.z8", "short.z8"])
def test_the_walkthrough_wins_with_nothing_unknown_or_clipped(own_games, name):
    env, score = make(GAME, files=own_games / name), 0
    env.reset()
    for command in walkthrough(own_games / name):
        if command in env.commands:  # a walkthrough may open a door that is open
            _, reward, terminated, _, info = env.step(env.action_from(command))
            score += reward
    assert (terminated, info["is_success"], score >= 1) == (True, True, True)


def test_files_folders_and_patterns(own_games):
    games = sorted(own_games.glob("*.z8"))
    for files in (own_games, str(own_games / "*.z8"), games, [str(games[0]), own_games]):
        assert make(GAME, files=files).files == games


def test_a_saved_vocabulary_serves_held_out_games(own_games, tmp_path):
    trained_on = make(GAME, files=own_games / "short.z8")
    trained_on.vocabulary.save(tmp_path / "words.json")
    held_out = make(GAME, files=own_games / "cooking.z8", vocabulary=tmp_path / "words.json")
    assert held_out.observation_space == trained_on.observation_space
    assert held_out.vocabulary == trained_on.vocabulary


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"vocabulary": tw_envs.Vocabulary(["go"])}, "vocabulary lacks.*restart"),
        ({"text_length": 9}, "clipped to 9: raise text_length"),
        ({"goal_length": 2}, "raise goal_length"),
        ({"command_length": 1}, "raise command_length"),
        ({"max_commands": 2}, "only 2 are offered: raise max_commands"),
    ],
)
def test_what_does_not_fit_is_reported(own_games, arguments, message):
    env = make(GAME, files=own_games / "cooking.z8", **arguments)
    with pytest.warns(tw_envs.GameWarning) as caught:
        assert env.reset()[0] in env.observation_space
    assert any(re.search(message, str(each.message)) for each in caught)


@pytest.mark.parametrize(
    ("suffix", "content", "message"),
    [
        (".json", None, r"short\.json is missing"),
        (".json", b"{}", r"short\.json is damaged"),
        (".z8", 100_000, r"short\.z8 is cut short"),
        (".z8", b"once upon a time", r"short\.z8 is cut short, or is no"),
        (".z8", None, "has no .z8 game"),
    ],
)
def test_a_broken_game_gives_an_ordinary_error(own_games, tmp_path, suffix, content, message):
    for file in own_games.glob("short.*"):
        shutil.copy(file, tmp_path)
    file = tmp_path / f"short{suffix}"
    if content is None:
        file.unlink()
    else:
        file.write_bytes(file.read_bytes()[:content] if isinstance(content, int) else content)
    with pytest.raises((ValueError, FileNotFoundError), match=message):
        gym.make(GAME, files=tmp_path)


def test_our_agents_learn_an_own_game_and_play_a_held_out_one(own_games, tmp_path, capsys):
    short = str(own_games / "short.z8")
    main(["train", GAME, "--files", short, "--max-steps", "4", "--steps", "1000", "--out", str(tmp_path)])
    model = tw_agents.load(tmp_path)
    assert tw_envs.evaluate(model, GAME, files=short, max_steps=2, deterministic=True)[0]["is_success"]
    main(["evaluate", str(tmp_path), "--files", str(own_games)])
    assert "| 2 " in capsys.readouterr().out
