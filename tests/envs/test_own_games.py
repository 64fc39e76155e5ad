import copy
import json
import os
import pickle
import re
import shutil
import warnings
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from households import write_data
from making import game_file
from outside_games import dressing, glulx_copy
from playing import COOKING, GAME, make

import tw_agents
import tw_envs
from tw_agents.cli import main
from tw_envs.cooking.generator import Skills
from tw_envs.cooking.pool import Pool
from tw_envs.migrate.own_games import format_1_words
from tw_envs.own_games import reading
from tw_envs.own_games.reading import read_games, read_json
from tw_envs.own_games.sizes import sizes_for
from tw_envs.text.tokenizer import tokenize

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
    assert held_out.vocabulary == trained_on.vocabulary


@pytest.mark.parametrize("name", ["text_length", "goal_length", "command_length", "max_commands"])
def test_a_named_size_that_is_too_small_is_an_error_but_binds_no_player_of_strings(name):
    env, free = make(GAME, files=game_file("kitchen"), **{name: 2}), make(GAME, files=game_file("kitchen"))
    ample = getattr(free.ample_sizes(), name)
    with pytest.raises(tw_envs.UsageError, match=rf"{name}=2 is too small.*kitchen\.z8 .*: give {name}={ample}"):
        env.reset()
    env.sizes_bind = False
    assert env.reset()[0] in env.observation_space
    assert play_to_the_end(env) == play_to_the_end(free)


def test_a_word_that_a_named_vocabulary_lacks_is_reported():
    env = make(GAME, files=game_file("coin"), vocabulary=tw_envs.Vocabulary(["go"]))
    with pytest.warns(tw_envs.GameWarning) as caught:
        assert env.reset()[0] in env.observation_space
    assert any(re.search("lacks.*restart.*complete_vocabulary", str(each.message)) for each in caught)


@pytest.mark.filterwarnings("error::tw_envs.GameWarning")
@pytest.mark.parametrize("name", ["simple", "custom", "keycards", "kitchen", "overfull", "feast"])
def test_no_state_of_a_hoarder_outgrows_the_sizes_that_follow_from_the_game(tmp_path, name):
    files = feast(tmp_path) if name == "feast" else game_file(name)
    env, generator, most = make(GAME, files=files, max_steps=400), np.random.default_rng(0), 0
    (bounds,) = (game.sizes for game in read_games(files))
    for verbs in [("take", "open", "unlock", "go", "look", "inventory"), ("take", "open", "put", "examine", "go")]:
        env.reset()
        while env.playing:
            liked = [each for each in env.commands if each.startswith(verbs)]
            env.step(env.action_from(generator.choice(liked)))
            most = max(most, len(env.commands))
            assert env.commands == env.turn.commands
            assert len(env.text) <= bounds.text_length
    assert (
        (128 if name == "feast" else 0)
        < most
        <= min(bounds.max_commands, sizes_for(read_json(files), None).max_commands)
    )


def feast(folder):
    """Five ingredients in one room, as a bare `.json`."""
    data = Pool(Skills(recipe=5, take=5, cook=True, cut=True), "train", 2).json(1)
    (folder / "feast.json").write_text(json.dumps(data))
    return folder / "feast.json"


def test_the_stored_solution_and_the_oracle_win_a_game_of_five_ingredients(tmp_path):
    env = make(GAME, files=feast(tmp_path))
    env.reset()
    for command in walkthrough(tmp_path / "feast.json"):
        env.step(env.action_from(command))
    assert (env.turn.won, env.turn.score) == (True, 17)
    assert tw_envs.references(GAME, files=tmp_path)["ceiling"] == 1


@pytest.mark.filterwarnings("error::tw_envs.GameWarning")
@pytest.mark.parametrize(("looks", "count"), [(110, r"1\d\d"), (1200, r"1 2 \d \d")])
def test_any_count_of_turns_is_read_in_known_words(looks, count):
    env = make(GAME, files=game_file("older"), max_steps=2000)
    env.reset()
    for _ in range(looks):
        env.step(env.action_from("look"))
    while env.playing:
        observation = env.step(env.oracle_action())[0]
    assert re.search(rf"in {count} turn \( s \) \.$", env.vocabulary.decode(observation["text"]))


@pytest.mark.parametrize(
    ("suffix", "content", "message"),
    [
        (".json", None, r"short\.json is missing"),
        (".json", b"{}", r"short\.json is damaged"),
        (".z8", 100_000, r"short\.z8 is cut short"),
        (".z8", b"once upon a time", r"short\.z8 is cut short, or is no"),
        (".z8", 2**25 + 1, r"short\.z8 is too large"),
        (".json", 5_000, r"short\.json is damaged or cut short"),
        (".json", 2**25 + 1, r"short\.json is too large"),
        (".json", b"[" * 100_000, r"short\.json is damaged"),
        (".json", b'{"world": [], "infos": [], "quests": 1, "KB": 2}', r"short\.json is damaged"),
        (".json", b"\xff\xd8\xff", r"short\.json is damaged"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_broken_game_gives_an_ordinary_error(own_games, tmp_path, suffix, content, message):
    for file in own_games.glob("short.*"):
        shutil.copy(file, tmp_path)
    file = tmp_path / f"short{suffix}"
    if content is None:
        file.unlink()
    elif isinstance(content, int):
        os.truncate(file, content)
    else:
        file.write_bytes(content)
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
    env = make(GAME, files=game_file("keycards"), backend=backend)
    env.reset()
    env.step(env.action_from("take keycard A"))
    assert env.turn.inventory == "You are carrying: a keycard A."


@each_backend
@pytest.mark.parametrize(("story", "other"), [("coin", "treasure"), ("kitchen", "overfull"), ("older", "treasure")])
def test_the_json_of_another_game_is_refused(tmp_path, backend, story, other):
    copy_of(story, tmp_path, "one")
    shutil.copy(game_file(other).with_suffix(".json"), tmp_path / "one.json")
    with pytest.raises(tw_envs.UsageError, match=r"one\.json describes another game than .*one\.z8"):
        gym.make(GAME, files=tmp_path, backend=backend)


def first(data, name):
    return next(fact for fact in data["world"] if fact["name"] == name and fact["arguments"][0]["type"] != "P")


def info_of(data, name):
    return next(info for _, info in data["infos"] if name in (info["name"], info["id"]))


def paying(data):
    return [quest for quest in data["quests"] if quest["win_events"]]


@pytest.mark.parametrize(
    ("edit", "evidence"),
    [
        (lambda data: info_of(data, "cookbook").update(desc="dice the egg"), "never says 'dice the egg'"),
        (lambda data: paying(data)[0].update(reward=51), r"top score is \d, not 5\d"),
        (lambda data: [paying(data)[0].update(reward=2), paying(data)[1].update(reward=0)], "other rewards"),
        (lambda data: first(data, "on")["arguments"][1].update(name=info_of(data, "stove")["id"]), "starts elsewhere"),
        (lambda data: first(data, "closed").update(name="open"), "starts closed"),
    ],
)
def test_so_is_one_that_was_edited(tmp_path, edit, evidence):
    with pytest.raises(tw_envs.UsageError, match=f"describes another game.*{evidence}"):
        gym.make(GAME, files=edited("kitchen", tmp_path, edit))


def test_a_quest_that_differs_from_the_inform_source_is_left_to_the_interpreter(tmp_path):
    story = edited("simple", tmp_path, lambda data: paying(data)[0].update(win_events=paying(data)[1]["win_events"]))
    story.with_suffix(".ni").write_bytes(game_file("simple").with_suffix(".ni").read_bytes())
    with pytest.raises(tw_envs.UsageError, match=r"an Inform source and a \.json that disagree"):
        gym.make(GAME, files=story, backend="native")


def edited(name, folder, edit, bare=False):
    story = copy_of(name, folder)
    data = read_json(story)
    edit(data)
    story.with_suffix(".json").write_text(json.dumps(data))
    if bare:
        story.unlink()
    return story.with_suffix(".json") if bare else story


@each_backend
def test_a_player_may_have_a_description(tmp_path, backend):
    story = edited("coin", tmp_path, lambda data: info_of(data, "P").update(name="hero", desc="As dashing as ever."))
    assert play_to_the_end(make(GAME, files=story, backend=backend))[1]["is_success"]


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
        ("older", r"in \d+ turn \( s \) \.$"),
        ("gata", r"in \d+ turn \( s \) \.$"),
        ("keycards", r"one hundred and forty-nine points .* scored 1249 out of a possible 1249 , in \d+ turns \.$"),
    ],
)
def test_the_last_observation_has_known_words_and_no_menu(backend, name, ending):
    text, info = play_to_the_end(make(GAME, files=game_file(name), backend=backend))
    assert re.search(ending, text)
    assert (info["is_success"], info["score"]) == (True, info["max_score"])


@pytest.mark.filterwarnings("error::tw_envs.GameWarning")
def test_a_game_that_is_lost_at_once_ends_in_known_words():
    env = make(GAME, files=game_file("kitchen"))
    env.reset()
    held = next(each.food for each in env.engine.state.game.recipe.ingredients if each.food in env.engine.state.held)
    name = env.engine.state.game.things[held].name
    env.step(env.action_from(next(each for each in env.commands if each.startswith(f"eat {name}"))))
    assert env.sections()[3].endswith("in 1 turn.")


@pytest.mark.filterwarnings("error::tw_envs.GameWarning")
def test_the_one_vocabulary_reads_other_cooking_games():
    complete = tw_envs.complete_vocabulary(game_file("kitchen"))
    assert complete == make(GAME, files=game_file("kitchen")).vocabulary
    assert set(make(COOKING).vocabulary.words) <= set(complete.words)
    play_to_the_end(make(GAME, files=game_file("overfull"), vocabulary=complete))


def test_the_vocabulary_of_a_stored_run_of_format_1_is_found_again():
    stored = Path(__file__).parents[1] / "stored/format-1"
    learned = json.loads((stored / "runs/own-games/run.json").read_text())["vocabulary"]
    complete = tw_envs.complete_vocabulary(stored / "games")
    assert (complete.hash, tw_envs.Vocabulary(format_1_words(complete.words)).hash) == ("e369b6253b179b4c", learned)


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
        return np.full(len(observation["text"]), observation["action_mask"].shape[1] - 1), state


def test_held_out_files_make_the_splits(tmp_path):
    coin, simple, treasure = (copy_of(name, tmp_path) for name in ("coin", "simple", "treasure"))
    named = {"files": tmp_path.glob("*.z8"), "test_files": simple}
    assert make(GAME, **named).files in ([coin, treasure], [treasure, coin])
    named = {"files": tmp_path, "valid_files": treasure, "test_files": simple}
    envs = [make(GAME, split=split, **named) for split in ("train", "valid", "test")]
    assert [(env.split, env.files) for env in envs] == [("train", [coin]), ("valid", [treasure]), ("test", [simple])]
    assert envs[0].observation_space == envs[1].observation_space == envs[2].observation_space
    alone = make(GAME, files=tmp_path, split="test", games=1)
    assert (alone.split, alone.files) == ("train", [coin])
    for split, other in (("test", "valid"), ("valid", "test")):
        with pytest.raises(tw_envs.UsageError, match=f"No games are held out.*give {split}_files"):
            gym.make(GAME, files=tmp_path, split=split, **{f"{other}_files": simple})
    (row,) = tw_envs.evaluate(Idler(), GAME, max_steps=3, **named)
    assert (row["score"], row["max_score"]) == (0, 7)
    with pytest.raises(tw_envs.UsageError, match=r"simple\.z8 is in both"):
        gym.make(GAME, **named | {"valid_files": [treasure, simple]})
    with pytest.raises(tw_envs.UsageError, match="Every game of files is held out"):
        gym.make(GAME, files=tmp_path, test_files=tmp_path)


def test_games_are_told_apart_by_content(tmp_path):
    coin, simple = (copy_of(name, tmp_path / "all") for name in ("coin", "simple"))
    data = read_json(simple)
    data |= {"metadata": {}, "world": data["world"][::-1], "quests": data["quests"][::-1]}
    (twin := tmp_path / "twin.json").write_text(json.dumps(data, indent=2, sort_keys=True))
    for held_out in (twin, copy_of("simple", tmp_path / "test", "other")):
        assert make(GAME, files=tmp_path / "all", test_files=held_out).files == [coin]
    with pytest.raises(tw_envs.UsageError, match=r"simple\.z8 and .*twin\.json are the same game"):
        gym.make(GAME, files=coin, valid_files=simple, test_files=twin)
    changed = edited("simple", tmp_path / "changed", lambda data: paying(data)[0].update(reward=9), bare=True)
    env = make(GAME, files=[coin, simple, twin, changed])
    assert [env.game_digest(game) == env.game_digest(1) for game in range(4)] == [False, True, True, False]


def test_each_game_is_read_once_for_any_number_of_envs_and_again_when_it_has_changed(tmp_path, monkeypatch):
    read = []
    monkeypatch.setattr(reading, "read_json", lambda path: read.append(path.stem) or read_json(path))
    for name in ("coin", "simple"):
        copy_of(name, tmp_path)
    gym.make_vec(GAME, 8, files=tmp_path).reset(seed=0)
    assert read == ["coin", "simple"]
    copy_of("treasure", tmp_path, "coin")
    assert make(GAME, files=tmp_path).objective == read_json(game_file("treasure"))["objective"]
    assert read == ["coin", "simple", "coin"]


def test_a_pickle_names_its_games_and_refuses_one_that_has_changed(tmp_path):
    copy_of("coin", tmp_path)
    pickled = pickle.dumps(make(GAME, files=tmp_path))
    assert play_to_the_end(pickle.loads(pickled))[1]["is_success"]
    copy_of("treasure", tmp_path, "coin")
    with pytest.raises(tw_envs.UsageError, match=r"coin\.z8 has changed"):
        pickle.loads(pickled)


@pytest.mark.filterwarnings("error::tw_envs.GameWarning")
def test_each_kind_of_file_plays_from_a_tree_of_folders(tmp_path):
    story, glulx = copy_of("coin", tmp_path / "a"), glulx_copy("keycards", tmp_path / "b/deep")
    bare = edited("simple", tmp_path / "b/other", lambda data: None, bare=True)
    shouted = copy_of("treasure", tmp_path / "c").rename(tmp_path / "c/treasure.Z8")
    (tmp_path / "README").write_text("Our games")
    (tmp_path / "b/loop").symlink_to(tmp_path)
    for files in (tmp_path, tmp_path / "[abc]"):
        env = make(GAME, files=files)
        assert env.files == [story, glulx, bare, shouted]
    assert make(GAME, files=tmp_path / "b/deep/*.ulx").files == [glulx]
    assert tw_envs.references(GAME, files=tmp_path)["ceiling"] == 1
    played = (play_to_the_end(make(GAME, files=files)) for files in (glulx, game_file("keycards")))
    assert next(played) == next(played)


@pytest.mark.filterwarnings("error::tw_envs.GameWarning")
def test_pddl_games_play_beside_the_others_as_their_own_env_plays_them(tmp_path):
    write_data(tmp_path / "data", games=2, splits=["valid_unseen"])
    own = make("TW/ALFWorld-v0", data=tmp_path / "data", split="test")
    own.files[0].with_name("traj_data.json").write_text("{}")
    story = copy_of("coin", tmp_path / "more")
    env = make(GAME, files=tmp_path)
    assert set(env.files) == {*own.files, story}
    assert tw_envs.references(GAME, files=tmp_path)["ceiling"] == 1
    own.reset(options={"game": 0})
    env.reset(options={"game": env.files.index(own.files[0])})
    while own.playing:
        assert (env.commands, env.objective) == (own.commands, own.objective)
        assert env.vocabulary.unpack(env.text) == own.vocabulary.unpack(own.text)
        saved = pickle.dumps(env.get_state())
        env.reset(options={"game": env.files.index(story)})
        env.set_state(pickle.loads(saved))
        env, action = copy.deepcopy(env), own.oracle_action()
        assert env.step(action)[1:4] == own.step(action)[1:4]
    assert (env.turn.won, env.turn.score, env.max_score, env.backend) == (True, 1, 1, "native")
    with pytest.raises(tw_envs.UsageError, match=r"game\.tw-pddl plays on the native engine only"):
        gym.make(GAME, files=tmp_path, backend="textworld")
    os.truncate(own.files[0], 5000)
    with pytest.raises(tw_envs.UsageError, match=r"game\.tw-pddl is cut off"):
        gym.make(GAME, files=tmp_path)


def test_a_glulx_game_that_is_cut_short_or_has_another_json_is_refused(tmp_path):
    story = glulx_copy("keycards", tmp_path)
    data, whole = read_json(story), story.read_bytes()
    for content in (whole[:-1000], whole[:9000] + b"?" + whole[9001:], b"", game_file("coin").read_bytes()):
        story.write_bytes(content)
        with pytest.raises(tw_envs.UsageError, match=r"keycards\.ulx is cut short, or is no \.ulx game"):
            gym.make(GAME, files=story)
    story.write_bytes(whole)
    for other, evidence in ((read_json(game_file("coin")), "never says"), (data | {"quests": []}, "top score is 1249")):
        story.with_suffix(".json").write_text(json.dumps(other))
        with pytest.raises(tw_envs.UsageError, match=f"describes another game.*{evidence}"):
            gym.make(GAME, files=story)


@pytest.mark.parametrize(
    ("name", "reason"), [("words.json", "describes no"), ("zork.z5", "a game is"), ("test/b.z8", "beside other games")]
)
def test_no_file_is_left_out_in_silence(tmp_path, name, reason):
    story = copy_of("coin", tmp_path)
    (tmp_path / "test").mkdir()
    (tmp_path / name).write_text('{"words": []}')
    with pytest.warns(tw_envs.GameWarning, match=f"{name} is left out: .*{reason}"):
        assert make(GAME, files=tmp_path).files == [story]
    with pytest.raises(tw_envs.UsageError, match=name):
        gym.make(GAME, files=[story, tmp_path / name])


@pytest.mark.filterwarnings("error::tw_envs.GameWarning")
def test_a_folder_beside_games_plays_only_when_it_is_named(tmp_path):
    top, inner = copy_of("coin", tmp_path), copy_of("simple", tmp_path / "test")
    for files in (tmp_path, tmp_path / "*"):
        assert make(GAME, files=files, test_files=inner.parent).files == [top]
    for files in (tmp_path / "**", [tmp_path, inner.parent], tmp_path.rglob("*.z8")):
        assert set(make(GAME, files=files).files) == {top, inner}


@pytest.mark.filterwarnings("error::tw_envs.GameWarning")
def test_rules_of_ones_own_have_their_sizes_and_their_words(tmp_path):
    env = make(GAME, files=dressing(tmp_path))
    env.reset()
    for command in ("take fedora", "don fedora", "inventory", "doff fedora"):
        env.step(env.action_from(command))
        assert "fedora" in env.turn.feedback
        assert env.vocabulary.decode(map(ord, env.text)).endswith(" ".join(tokenize(env.turn.feedback)))
    assert len(env.commands) <= read_games(tmp_path)[0].sizes.max_commands


def test_the_metadata_files_of_macos_are_no_games(tmp_path):
    story = copy_of("coin", tmp_path)
    (tmp_path / "._coin.z8").write_bytes(b"\0\5\x16\7")
    assert make(GAME, files=tmp_path).files == [story]


def test_a_game_that_cannot_be_won_has_a_ceiling_of_zero_and_no_demonstrations(tmp_path):
    edited("coin", tmp_path, lambda data: data.update(quests=[]), bare=True)
    assert tw_envs.references(GAME, files=tmp_path, max_steps=5) == {"random": 0, "ceiling": 0}
    with pytest.raises(tw_envs.UsageError, match=r"coin\.json has no oracle: The oracle finds no way"):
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
