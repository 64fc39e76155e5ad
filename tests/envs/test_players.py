"""Scoring players of strings, their transcripts, and the oracle's chats."""

import json
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import gymnasium as gym
import pytest
from filelock import FileLock
from playing import COIN, GAME, QAIT
from talking import parrot_of

import tw_envs
from tw_envs import UsageError, evaluate_player, oracle_chats
from tw_envs.cli import main
from tw_envs.llm import Fault, Reply

ROOT = Path(__file__).parents[2]
SMALL = {"level": 2, "max_steps": 6, "games": 5}
ROUND = ["take coin", "Action: n", "dance", "w"]


def scripted(histories):
    return [ROUND[(len(history) // 2 - 1) % len(ROUND)] for history in histories]


def unused(histories):
    raise AssertionError("The player was asked.")


@pytest.mark.parametrize("env_id", tw_envs.GAMES)
def test_the_oracles_chats_are_what_a_player_sees_and_they_win(env_id, needed):
    chats = oracle_chats(env_id, split="test", games=2, **needed)
    scores = evaluate_player(parrot_of(chats), env_id, games=2, **needed)
    assert [row["is_success"] for row in scores.rows] == [True, True]
    assert scores.not_understood == 0
    assert [history[:-1] for history in scores.transcripts] == [chat["messages"] for chat in chats]


def test_the_rows_are_those_of_evaluate_and_do_not_depend_on_the_batch():
    game, sizes = gym.make(COIN).unwrapped, []

    class Scripted:
        def predict(self, observation, state=None, episode_start=None, deterministic=False):
            turns = [0 if start else state[index] + 1 for index, start in enumerate(episode_start)]
            commands = ["take coin", "go north", "take north", "go west"]
            return [game.action_from(commands[turn % 4]) for turn in turns], turns

    def counting(histories):
        sizes.append(len(histories))
        commands = scripted(histories)
        histories[0].pop()["content"] = "spoilt"
        return commands

    arguments = SMALL | {"games": 12}
    scores, expected = (
        evaluate_player(counting, COIN, n_envs=5, **arguments),
        tw_envs.evaluate(Scripted(), COIN, **arguments),
    )
    assert max(sizes) == 5
    assert scores == evaluate_player(scripted, COIN, n_envs=1, **arguments)
    assert scores.rows == [row | {"deterministic": None, "not_understood": 1} for row in expected]
    assert {row["is_success"] for row in expected} == {True, False}
    assert scores.not_understood == 12 / sum(row["steps"] for row in expected)


def test_the_offer_can_be_left_out_and_a_bare_answer_counts():
    arguments = {"question": "existence", "games": 6}
    shown, hidden = (
        evaluate_player(lambda all: ["No."] * len(all), QAIT, offer=each, **arguments) for each in (True, False)
    )
    assert 'type "answer"' in shown.transcripts[0][1]["content"]
    assert "On offer" not in json.dumps(hidden.transcripts)
    assert all(row["steps"] == 1 and row["is_success"] == (row["answer"] == "no") for row in hidden.rows)


def rows_in(file):
    return [json.loads(line, parse_constant=pytest.fail) for line in file.read_text().splitlines()]


def test_it_goes_on_from_the_last_turn_after_an_interruption_and_a_torn_line(tmp_path):
    file, asked = tmp_path / "new/transcripts.jsonl", []

    def counting(histories):
        if len(asked) == 14 and not file.with_suffix(".resumed").exists():
            raise KeyboardInterrupt
        asked.extend(histories)
        return [Reply(each, 10, 1) for each in scripted(histories)]

    with pytest.raises(KeyboardInterrupt):
        evaluate_player(counting, COIN, n_envs=2, transcripts=file, name="same", **SMALL)
    file.with_suffix(".resumed").touch()
    file.write_bytes(file.read_bytes()[:-20])
    resumed = evaluate_player(counting, COIN, transcripts=file, name="same", **SMALL)
    steps = sum(row["steps"] for row in resumed.rows)
    assert (len(asked), resumed.prompt_tokens, resumed.completion_tokens) == (steps, 10 * steps, steps)
    assert resumed == evaluate_player(counting, COIN, **SMALL)
    assert sorted(row["game"] for row in rows_in(file)) == list(range(5))
    assert not list(file.parent.glob("*.turns"))
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n\r\n").rstrip())
    more = evaluate_player(
        scripted, f"tw_envs:{COIN}", transcripts=file, name="same", mode="easy", **SMALL | {"games": 6}
    )
    assert more.rows[:5] == resumed.rows
    assert evaluate_player(unused, COIN, transcripts=file, name="same", **SMALL) == resumed


def test_a_game_that_a_fault_ends_is_reported_and_not_scored_and_can_be_finished(tmp_path):
    whole = evaluate_player(scripted, COIN, **SMALL)
    unlucky, options = whole.transcripts[3][:4], {"transcripts": tmp_path / "games.jsonl", "name": "same", **SMALL}

    def failing(histories):
        return [Fault("503") if history == unlucky else scripted([history])[0] for history in histories]

    with pytest.warns(UserWarning, match="1 of 5 games were put aside.*503"):
        scores = evaluate_player(failing, COIN, **options)
    assert (scores.faults, scores.rows) == ({3: "503"}, whole.rows[:3] + whole.rows[4:])
    assert evaluate_player(scripted, COIN, **options) == whole
    calls = []
    with pytest.warns(UserWarning, match="100 of 100"):
        evaluate_player(lambda all: calls.append(all) or [Fault("down")] * len(all), COIN, n_envs=2)
    assert len(calls) == 3


def say(command, histories):
    return [command] * len(histories)


class Sayer:
    def __init__(self, command):
        self.command = command

    def __call__(self, histories):
        return say(self.command, histories)


def with_global(command):
    return eval("lambda histories: [COMMAND for _ in histories]", {"COMMAND": command})


@pytest.mark.parametrize(
    "player_for",
    [
        lambda command: partial(say, command),
        lambda command: lambda histories: say(command, histories),
        lambda command: eval(f"lambda histories: [{command!r}] * len(histories)", {}),
        lambda command: Sayer(command).__call__,
        Sayer,
        with_global,
    ],
)
def test_a_row_is_reused_only_for_the_same_player(player_for, tmp_path):
    options = {"transcripts": tmp_path / "games.jsonl", "level": 1, "max_steps": 1, "games": 2}
    first = evaluate_player(player_for("take coin"), COIN, **options)
    assert evaluate_player(player_for("take coin"), COIN, **options) == first
    assert len(rows_in(options["transcripts"])) == 2
    with pytest.raises(UsageError, match="not known to be this player's"):
        evaluate_player(player_for("go north"), COIN, **options)


def test_a_player_is_known_again_in_another_process_unless_it_cannot_be_read(tmp_path):
    program = (
        "import re, tw_envs; WAYS = {'north', 'south', 'east'}; WORD = re.compile('coin')\n"
        "def player(all): return [min(WAYS) if WORD.search('') else print('asked') or 'n' for _ in all]\n"
        f"tw_envs.evaluate_player(player, {COIN!r}, games=1, max_steps=1, transcripts='games.jsonl')"
    )
    assert [subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path) for _ in "12"] == [b"asked\n", b""]
    unreadable = Sayer("n")
    unreadable.stream = (each for each in "n")
    evaluate_player(unreadable, COIN, transcripts=tmp_path / "other.jsonl", **SMALL)
    with pytest.raises(UsageError, match="name='Sayer'"):
        evaluate_player(unreadable, COIN, transcripts=tmp_path / "other.jsonl", **SMALL)


def test_a_wrapper_with_other_arguments_or_another_parser_is_refused(tmp_path):
    def play(limit, parse=None):
        wrappers = [partial(gym.wrappers.TimeLimit, max_episode_steps=limit)]
        options = {"transcripts": tmp_path / "games.jsonl", "name": "same", "parse": parse}
        return evaluate_player(scripted, COIN, wrappers=wrappers, **options, **SMALL)

    assert play(2) == play(2)
    for other in ([3], [2, str.lower]):
        with pytest.raises(UsageError, match="other wrappers or another parser"):
            play(*other)


def test_rows_follow_the_games_content_and_nothing_calls_them_test_games(own_games, tmp_path):
    folder, file, opened = tmp_path / "games", tmp_path / "games.jsonl", []
    folder.mkdir()

    def add(source, name):
        for suffix in (".z8", ".json"):
            shutil.copy(source.with_suffix(suffix), folder / f"{name}{suffix}")

    def play(**options):
        return evaluate_player(
            lambda all: opened.extend(all) or say("look", all), GAME, files=folder, max_steps=1, **options
        )

    first, second = sorted(own_games.glob("*.z8"))[:2]
    add(first, "b")
    play(transcripts=file, name="same")
    add(second, "a")
    resumed = play(transcripts=file, name="same")
    assert (len(opened), [(row["game"], row["run"]["split"]) for row in rows_in(file)]) == (
        2,
        [(1, "train"), (0, "train")],
    )
    assert resumed == play()


def test_other_tools_read_a_row_for_each_game_even_where_a_score_has_no_top(tmp_path):
    import datasets
    import pandas

    class Endless(gym.Wrapper):
        def step(self, action):
            *step, info = self.env.step(action)
            return *step, info | {"max_score": float("inf")}

    options = {"transcripts": (file := tmp_path / "games.jsonl"), "wrappers": [Endless], **SMALL}
    scores = evaluate_player(partial(say, "half an emoji: \ud83e"), COIN, **options)
    assert scores == evaluate_player(partial(say, "half an emoji: \ud83e"), COIN, **options)
    assert (scores.rows[0]["max_score"], rows_in(file)[0]["max_score"]) == (float("inf"), None)
    assert sorted(pandas.read_json(file, lines=True)["game"]) == list(range(5))
    table = datasets.Dataset.from_json(str(file), cache_dir=str(tmp_path))
    assert {row["game"]: row["messages"] for row in table} == dict(enumerate(scores.transcripts))


@pytest.fixture(params=[1, 2])
def stored(request, tmp_path):
    return Path(shutil.copy(ROOT / f"tests/stored/transcripts-{request.param}.jsonl", tmp_path))


def test_stored_transcripts_open_whole_and_go_on(stored):
    before = sorted((row for row in rows_in(stored) if "game" in row), key=lambda row: row["game"])
    kept = evaluate_player(unused, COIN, transcripts=stored, name="scripted", **SMALL | {"games": 1})
    assert kept.transcripts == [before[0]["messages"]]
    scores = evaluate_player(scripted, COIN, transcripts=stored, name="scripted", **SMALL)
    assert scores == evaluate_player(scripted, COIN, **SMALL)
    after = sorted(rows_in(stored), key=lambda row: row["game"])
    assert [(row["format"], row["game"], row["run"]["player"]) for row in after] == [
        (2, n, "scripted") for n in range(5)
    ]
    assert all(old.items() <= new.items() for old, new in zip(before, after, strict=False))


def test_a_row_of_format_1_whose_score_does_not_replay_is_set_aside(tmp_path):
    file = tmp_path / "games.jsonl"
    file.write_text(
        (ROOT / "tests/stored/transcripts-1.jsonl").read_text().replace('success": false', 'success": true')
    )
    with pytest.warns(UserWarning, match="1 games .* do not replay"):
        scores = evaluate_player(scripted, COIN, transcripts=file, name="scripted", **SMALL)
    assert scores == evaluate_player(scripted, COIN, **SMALL)
    assert (len(rows_in(file)), [row["game"] for row in rows_in(tmp_path / "games.set-aside.jsonl")]) == (5, [0])


@pytest.mark.parametrize(
    ("edit", "changes", "message"),
    [
        (None, {"name": "other"}, "player='scripted', not 'other'"),
        (None, {"level": 3}, "level=2, not 3"),
        (None, {"mode": "hard"}, "mode='easy', not 'hard'"),
        (None, {"split": "valid"}, "split='test'"),
        (None, {"wrappers": [gym.wrappers.RecordEpisodeStatistics]}, "wrappers="),
        (lambda text: text.replace('"format": ', '"format": 9'), {}, "newer tw-envs"),
        (lambda text: text.replace('"game": 0', '"game" 0'), {}, r"Line \d .* is damaged"),
        (lambda text: "my notes", {}, "holds no transcripts"),
    ],
)
def test_other_transcripts_are_refused_and_kept(stored, edit, changes, message):
    stored.write_text(text := (edit or str)(stored.read_text()))
    with pytest.raises(UsageError, match=message):
        evaluate_player(unused, COIN, transcripts=stored, **SMALL | {"name": "scripted"} | changes)
    assert stored.read_text() == text


def test_two_cannot_write_one_file(stored):
    with FileLock(stored.with_name(f".{stored.name}.lock")), pytest.raises(UsageError, match="Another process"):
        evaluate_player(scripted, COIN, transcripts=stored, **SMALL)


@pytest.mark.parametrize("given", ["north", None, ["north"], [None] * 5])
def test_a_player_must_give_a_string_for_each_history(given):
    with pytest.raises(UsageError, match="got 5 histories"):
        evaluate_player(lambda histories: given, COIN, **SMALL)


def test_the_command_writes_chats_and_overwrites_nothing(tmp_path, capsys):
    command = ["record", QAIT, "--episodes", "3", "--seed", "1", "--chat", str(file := tmp_path / "oracle.jsonl")]
    main(command)
    assert [json.loads(line) for line in file.read_text().splitlines()] == oracle_chats(QAIT, episodes=3, seed=1)
    with pytest.raises(SystemExit):
        main(command)
    assert "exists" in capsys.readouterr().err
