"""Scoring players of strings, their transcripts, the two example players, and the oracle's chats."""

import json
import runpy
import shutil
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import gymnasium as gym
import pytest
from filelock import FileLock
from playing import COIN, QAIT

import tw_envs
from tw_envs import UsageError, evaluate_player, oracle_chats
from tw_envs.cli import main

ROOT = Path(__file__).parents[2]
SMALL = {"level": 2, "max_steps": 6, "games": 5}
ROUND = ["take coin", "Action: n", "dance", "w"]


def scripted(histories):
    return [ROUND[(len(history) // 2 - 1) % len(ROUND)] for history in histories]


def unused(histories):
    raise AssertionError("The player was asked.")


def parrot_of(chats):
    """A player that has learned the chats by heart, and fails on any history that is not in them."""
    learned = {}
    for chat in chats:
        messages = chat["messages"]
        learned |= {json.dumps(messages[:turn]): messages[turn]["content"] for turn in range(2, len(messages), 2)}
    return lambda histories: [learned[json.dumps(history)] for history in histories]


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


def test_it_goes_on_after_an_interruption_and_a_torn_line(tmp_path):
    file, asked = tmp_path / "new/transcripts.jsonl", []

    def failing(histories):
        if len(file.read_text().splitlines()) == 3:
            raise KeyboardInterrupt
        return scripted(histories)

    def counting(histories):
        asked.extend(history for history in histories if len(history) == 2)
        return scripted(histories)

    with pytest.raises(KeyboardInterrupt):
        evaluate_player(failing, COIN, n_envs=1, transcripts=file, name="same", **SMALL)
    file.write_bytes(file.read_bytes()[:-20])
    whole = evaluate_player(scripted, COIN, **SMALL)
    assert evaluate_player(counting, COIN, transcripts=file, name="same", **SMALL) == whole
    assert len(asked) == 4
    assert len([json.loads(line) for line in file.read_text().splitlines()]) == 6
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n\r\n").rstrip())
    more = evaluate_player(
        counting, f"tw_envs:{COIN}", transcripts=file, name="same", mode="easy", **SMALL | {"games": 6}
    )
    assert (more.rows[:5], len(asked)) == (whole.rows, 5)
    assert evaluate_player(unused, COIN, transcripts=file, name="same", **SMALL) == whole


@pytest.fixture
def stored(tmp_path):
    return Path(shutil.copy(ROOT / "tests/stored/transcripts-1.jsonl", tmp_path))


def test_stored_transcripts_open_and_go_on(stored):
    kept = evaluate_player(unused, COIN, transcripts=stored, name="scripted", **SMALL | {"games": 2})
    assert kept.rows == evaluate_player(scripted, COIN, transcripts=stored, **SMALL).rows[:2]
    assert kept.transcripts[0][2] == {"role": "assistant", "content": "take coin"}


@pytest.mark.parametrize(
    ("edit", "changes", "message"),
    [
        (None, {"name": "other"}, "player='scripted', not 'other'"),
        (None, {"level": 3}, "level=2, not 3"),
        (None, {"mode": "hard"}, "mode='easy', not 'hard'"),
        (None, {"split": "valid"}, "split='test'"),
        (None, {"wrappers": [gym.wrappers.RecordEpisodeStatistics]}, "wrappers="),
        (lambda text: text.replace('"format": 1', '"format": 2'), {}, "newer tw-envs"),
        (lambda text: text.replace('{"game": 0', '{"game" 0'), {}, r"Line \d .* is damaged"),
        (lambda text: "my notes", {}, "holds no transcripts"),
    ],
)
def test_other_transcripts_are_refused_and_kept(stored, edit, changes, message):
    stored.write_text(text := (edit or str)(stored.read_text()))
    with pytest.raises(UsageError, match=message):
        evaluate_player(scripted, COIN, transcripts=stored, **SMALL | changes)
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


def run_example(name, arguments, monkeypatch, folder):
    monkeypatch.chdir(folder)
    monkeypatch.setattr(sys, "argv", [name, *arguments])
    return runpy.run_path(str(ROOT / f"examples/{name}.py"), run_name="__main__")


def test_the_example_of_an_endpoint_plays_through_its_client(monkeypatch, tmp_path, capsys):
    parrot, requests = parrot_of(oracle_chats(COIN, split="test", level=5, max_steps=15, games=3)), []

    class StandIn(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            requests.append((self.path, request["model"], self.headers["Authorization"]))
            message = {"role": "assistant", "content": parrot([request["messages"]])[0]}
            self.send_response(429 if requests[0] is requests[-1] else 200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Retry-After-Ms", "1")
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [{"index": 0, "message": message}]}).encode())

    monkeypatch.setenv("OPENAI_API_KEY", "made-up")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), StandIn) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            url = f"http://127.0.0.1:{server.server_port}/v1"
            run_example("chat_endpoint", [url, "parrot", "3"], monkeypatch, tmp_path)
        finally:
            server.shutdown()
    assert "Won 3 of 3 games. 0%" in capsys.readouterr().out
    assert requests == [("/v1/chat/completions", "parrot", "Bearer made-up")] * (3 * 5 + 1)


@pytest.mark.parametrize("kind", ["chat", "encoder-decoder"])
def test_the_example_of_a_hugging_face_model_plays_a_batch_as_it_plays_alone(kind, monkeypatch, tmp_path, capsys):
    """The model is tiny and untrained, so that nothing is downloaded."""
    import tokenizers
    import transformers

    words = {word: index for index, word in enumerate(gym.make(COIN).unwrapped.vocabulary.words)}
    splitter = tokenizers.Tokenizer(tokenizers.models.WordLevel(words, "<unk>"))
    splitter.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=splitter, eos_token=next(iter(words)))
    tokenizer.model_input_names = ["input_ids", "attention_mask"]
    transformers.set_seed(0)
    if kind == "chat":
        tokenizer.chat_template = "{% for each in messages %}{{ each.content }} {% endfor %}"
        sizes = {"n_embd": 16, "n_layer": 1, "n_head": 1, "initializer_range": 1.0}
        model = transformers.GPT2LMHeadModel(transformers.GPT2Config(vocab_size=len(words), **sizes))
    else:
        sizes = {"d_model": 16, "d_ff": 16, "num_layers": 1, "num_heads": 1, "initializer_factor": 5.0}
        config = transformers.T5Config(vocab_size=len(words), decoder_start_token_id=0, **sizes)
        model = transformers.T5ForConditionalGeneration(config)
    for part in (tokenizer, model):
        part.save_pretrained(tmp_path / "model")
    names = run_example("language_model", ["3", "model"], monkeypatch, tmp_path)
    assert "of 3 games" in capsys.readouterr().out
    first = [history[:3] for history in names["scores"].transcripts]
    player = names["HuggingFacePlayer"]("model")
    alone = [player([history[:2]])[0] for history in first]
    assert alone == [history[2]["content"] for history in first]
    assert all(0 < len(command.split()) <= 12 for command in alone)
    assert len(set(alone)) > 1
