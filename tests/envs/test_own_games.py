import json
import re
import shutil
import warnings
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from making import game_file
from playing import COOKING, GAME, make

import tw_agents
import tw_envs
from tw_agents.cli import main

each_backend = pytest.mark.parametrize("backend", ["native", "textworld"])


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


def copy_of(name, folder, stem=None):
    folder.mkdir(exist_ok=True)
    for suffix in (".json", ".z8"):
        copied = shutil.copy(game_file(name).with_suffix(suffix), folder / f"{stem or name}{suffix}")
    return copied


def play_to_the_end(env):
    env.reset()
    while env.playing:
        observation, _, _, _, info = env.step(env.oracle_action())
    return env.vocabulary.decode(observation["text"]), info


@each_backend
def test_a_name_that_ends_like_an_article_plays_as_offered(backend):
    game = tw_envs.TextInterface(gym.make(GAME, files=game_file("keycards"), backend=backend))
    game.reset()
    game.step("take keycard A")
    assert game.env.unwrapped.turn.inventory == "You are carrying: a keycard A."


@each_backend
@pytest.mark.parametrize(("story", "other"), [("coin", "treasure"), ("kitchen", "overfull"), ("older", "treasure")])
def test_the_json_of_another_game_is_refused(tmp_path, backend, story, other):
    copy_of(story, tmp_path, "one")
    shutil.copy(game_file(other).with_suffix(".json"), tmp_path / "one.json")
    with pytest.raises(tw_envs.UsageError, match=r"one\.json describes another game than .*one\.z8"):
        gym.make(GAME, files=tmp_path, backend=backend)


@pytest.mark.parametrize(
    ("old", "new", "evidence"),
    [
        ("\\n  prepare meal", "\\n  dice the egg\\n  prepare meal", "never says 'dice the egg'"),
        ('"reward": 1', '"reward": 2', "top score"),
    ],
)
def test_so_is_one_that_differs_in_the_recipe_or_the_rewards_alone(tmp_path, old, new, evidence):
    beside = copy_of("kitchen", tmp_path).with_suffix(".json")
    beside.write_text(beside.read_text().replace(old, new))
    with pytest.raises(tw_envs.UsageError, match=evidence):
        gym.make(GAME, files=tmp_path, backend="textworld").reset()


@each_backend
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_json_that_an_editor_saved_plays_alike(tmp_path, backend, encoding):
    beside = copy_of("coin", tmp_path).with_suffix(".json")
    beside.write_text(json.dumps(json.loads(beside.read_text()), indent=1), encoding, newline="\r\n")
    envs = (make(GAME, files=files, backend=backend) for files in (tmp_path, game_file("coin")))
    assert play_to_the_end(next(envs)) == play_to_the_end(next(envs))


@each_backend
@pytest.mark.filterwarnings("error::tw_envs.GameWarning")
@pytest.mark.parametrize(
    ("name", "ending"),
    [
        ("older", r"in \d+ turns \.$"),
        ("gata", r"in \d+ turns \.$"),
        ("keycards", r"one hundred and forty-nine points .* scored 1249 out of a possible 1249 , in \d+ turns \.$"),
    ],
)
def test_the_last_observation_has_known_words_and_no_menu(backend, name, ending):
    text, info = play_to_the_end(make(GAME, files=game_file(name), backend=backend))
    assert re.search(ending, text)
    assert (info["is_success"], info["score"]) == (True, info["max_score"])


@pytest.mark.filterwarnings("error::tw_envs.GameWarning")
@pytest.mark.parametrize(
    ("build", "word"), [(tw_envs.released_vocabulary, "turns"), (tw_envs.complete_vocabulary, "turn")]
)
def test_a_game_that_is_lost_at_once_ends_in_known_words(build, word):
    env = make(GAME, files=game_file("kitchen"), vocabulary=build(game_file("kitchen")))
    env.reset()
    held = next(each.food for each in env.engine.state.game.recipe.ingredients if each.food in env.engine.state.held)
    name = env.engine.state.game.things[held].name
    env.step(env.action_from(next(each for each in env.commands if each.startswith(f"eat {name}"))))
    assert env.sections()[3].endswith(f"in 1 {word}.")


def test_the_complete_vocabulary_reads_other_cooking_games_and_the_warning_names_it():
    trained_on, held_out = game_file("kitchen"), game_file("overfull")
    with pytest.warns(tw_envs.GameWarning, match=r"lacks.*complete_vocabulary"):
        play_to_the_end(make(GAME, files=held_out, vocabulary=tw_envs.released_vocabulary(trained_on)))
    complete = tw_envs.complete_vocabulary(trained_on)
    assert set(make(COOKING).vocabulary.words) <= set(complete.words)
    with warnings.catch_warnings():
        warnings.simplefilter("error", tw_envs.GameWarning)
        play_to_the_end(make(GAME, files=held_out, vocabulary=complete))


def test_the_vocabulary_stays_as_released_unless_it_lacks_a_word_and_then_keeps_its_ids():
    stored = Path(__file__).parents[1] / "stored/format-1"
    learned = json.loads((stored / "runs/own-games/run.json").read_text())["vocabulary"]
    assert make(GAME, files=stored / "games").vocabulary.hash == learned
    for name in ("treasure", "simple", "coin", "custom", "kitchen", "overfull", "older", "gata"):
        assert make(GAME, files=game_file(name)).vocabulary == tw_envs.released_vocabulary(game_file(name))
    released, grown = (
        tw_envs.released_vocabulary(game_file("keycards")),
        make(GAME, files=game_file("keycards")).vocabulary,
    )
    assert grown.words[: len(released)] == released.words
    assert ("149" in released.ids, "149" in grown.ids) == (False, True)


def test_a_top_score_above_ten_does_not_change_the_vocabulary(tmp_path):
    """Points are reported in words, but eleven of them are never gained at once."""
    beside = copy_of("kitchen", tmp_path).with_suffix(".json")
    data = json.loads(beside.read_text())
    beside.write_text(json.dumps(data | {"quests": data["quests"] * 3}))
    env = make(GAME, files=tmp_path)
    assert env.max_score > 10
    assert env.vocabulary == tw_envs.released_vocabulary(tmp_path)


def test_a_game_with_other_rules_goes_to_the_interpreter_which_says_why(tmp_path, caplog):
    copy_of("coin", tmp_path, "a")
    beside = copy_of("coin", tmp_path, "b").with_suffix(".json")
    beside.write_text(
        beside.read_text().replace("drop :: $at(P, r) & in(o, I)", "drop :: $at(P, r) & in(o, I) & $in(o, I)")
    )
    env = make(GAME, files=tmp_path, render_mode="rgb_array")
    assert re.search(r"b\.z8 has other rules.*interpreter", caplog.text)
    for game, backend in enumerate(["native", "textworld"]):
        env.reset(options={"game": game})
        assert (env.backend, env.render().ndim, env.has_oracle) == (backend, 3, False)
    with pytest.raises(tw_envs.UsageError, match=r"b\.z8 has no oracle"):
        env.oracle_action()
    with pytest.raises(tw_envs.UsageError, match=r"b\.z8 has other rules.*backend='auto'"):
        gym.make(GAME, files=tmp_path, backend="native")


class Idler:
    def predict(self, observation, state=None, episode_start=None, deterministic=False):
        return np.full(len(observation["text"]), 64), state


def test_held_out_files_make_the_splits(tmp_path):
    coin, simple, treasure = (copy_of(name, tmp_path) for name in ("coin", "simple", "treasure"))
    named = {"files": tmp_path.glob("*.z8"), "test_files": simple}
    assert make(GAME, **named).files in ([coin, treasure], [treasure, coin])
    named = {"files": tmp_path, "valid_files": treasure, "test_files": simple}
    envs = [make(GAME, split=split, **named) for split in ("train", "valid", "test")]
    assert [(env.split, env.files) for env in envs] == [("train", [coin]), ("valid", [treasure]), ("test", [simple])]
    assert envs[0].observation_space == envs[1].observation_space == envs[2].observation_space
    unnamed = make(GAME, files=tmp_path, test_files=simple, split="valid", games=1)
    assert (unnamed.split, unnamed.files) == ("train", [coin])
    (row,) = tw_envs.evaluate(Idler(), GAME, max_steps=3, **named)
    assert (row["score"], row["max_score"]) == (0, 7)
    with pytest.raises(tw_envs.UsageError, match=r"simple\.z8 is in both"):
        gym.make(GAME, **named | {"valid_files": [treasure, simple]})
    with pytest.raises(tw_envs.UsageError, match="Every game of files is held out"):
        gym.make(GAME, files=tmp_path, test_files=tmp_path)


def test_the_metadata_files_of_macos_are_no_games(tmp_path):
    story = copy_of("coin", tmp_path)
    (tmp_path / "._coin.z8").write_bytes(b"\0\5\x16\7")
    assert make(GAME, files=tmp_path).files == [story]


def test_a_game_that_cannot_be_won_has_a_ceiling_of_zero_and_no_demonstrations(tmp_path):
    beside = copy_of("coin", tmp_path).with_suffix(".json")
    beside.write_text(json.dumps(json.loads(beside.read_text()) | {"quests": []}))
    assert tw_envs.references(GAME, files=tmp_path, max_steps=5) == {"random": 0, "ceiling": 0}
    with pytest.raises(tw_envs.UsageError, match=r"coin\.z8 has no oracle: The oracle finds no way"):
        make(GAME, files=tmp_path).demonstrations()


def test_one_command_trains_on_a_folder_and_scores_the_held_out_games(tmp_path, capsys):
    games = {name: str(copy_of(name, tmp_path / "games")) for name in ("kitchen", "gata", "overfull")}
    options = ["--files", str(tmp_path / "games"), "--valid-files", games["gata"], "--test-files", games["overfull"]]
    with warnings.catch_warnings():
        warnings.filterwarnings("error", ".*vocabulary lacks")
        main(["train", GAME, *options, "--max-steps", "5", "--steps", "64", "--out", str(tmp_path / "run")])
    assert re.search(r"(?is)validation.*test", capsys.readouterr().out)


def test_demonstrations_and_pictures():
    env = make(GAME, files=[game_file("simple"), game_file("treasure")], render_mode="rgb_array")
    assert [episode["reward"].sum() for episode in env.demonstrations()] == [7, 1]
    env.reset(options={"game": 0})
    before = env.render()
    while env.playing:
        env.step(env.oracle_action())
    assert (env.render()[:, :400] != before[:, :400]).any()  # the map's half
