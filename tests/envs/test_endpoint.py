"""`EndpointPlayer` against stand-in servers on loopback."""

import logging
import re
import runpy
import sys
from pathlib import Path

import pytest
from playing import COIN
from talking import FAULTS, OVERFLOW, TIMEOUT, completion, error, parrot_of, serving, tokens_in, with_faults

from tw_envs import UsageError, evaluate_player, oracle_chats
from tw_envs.llm import EndpointPlayer, Fault
from tw_envs.llm.context import fitted

ROOT = Path(__file__).parents[2]
KEY = "sk-made-up-for-this-test"


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", f"{KEY}\n")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("time.sleep", lambda seconds: None)


def history_of(turns, size=10):
    messages = [{"role": "system", "content": "The goal."}]
    for turn in range(turns + 1):
        messages.append({"role": "user", "content": f"Room {turn} {'x' * size}\n\nOn offer now:\ncommand: look"})
        messages.append({"role": "assistant", "content": "<think>Hm.</think>look"})
    return messages[:-1]


def in_turn(*answers):
    left = list(answers)
    return lambda messages: left.pop(0) if len(left) > 1 else left[0]


def test_old_lists_and_thoughts_go_first_then_old_turns_and_never_the_goal():
    history, stages = history_of(3), []
    for room in range(300, 0, -1):
        kept = fitted(history, lambda each: sum(len(message["content"]) for message in each) <= room)  # noqa: B023
        if kept:
            assert (kept[0], kept[-1]) == (history[0], history[-1])
        stages.append(kept and (len(kept) // 2 - 1, str(kept).count("On offer"), str(kept).count("Hm")))
    assert list(dict.fromkeys(stages)) == [
        (3, 4, 3),
        (3, 3, 2),
        (3, 2, 1),
        (3, 1, 0),
        (2, 1, 0),
        (1, 1, 0),
        (0, 1, 0),
        None,
    ]
    assert fitted(history, lambda each: True, turns=1) == [history[0], *history[-3:]]


def test_a_hundred_games_survive_every_fault_and_an_interruption_with_few_repeats(tmp_path, monkeypatch):
    """benchmarks/faulty_server.py does the same with timeouts and a real kill."""
    monkeypatch.delitem(FAULTS, "timeout")

    def clockwise(messages):
        room = messages[-1]["content"].partition("On offer")[0]
        return completion("take coin" if "coin" in room else re.findall("north|south|east|west", room)[-1], messages)

    options = {"level": 3, "max_steps": 4, "games": 100, "n_envs": 4}
    expected = evaluate_player(
        lambda all: [clockwise(each)[1]["choices"][0]["message"]["content"] for each in all], COIN, **options
    )
    answer, made = with_faults(clockwise, share=0.02, context=190)
    with serving(answer) as (url, requests):
        player = EndpointPlayer(url, "clockwise")

        def interrupted(histories):
            replies = player(histories)
            if len(requests) > 150:
                raise KeyboardInterrupt
            return replies

        with pytest.raises(KeyboardInterrupt):
            evaluate_player(interrupted, COIN, transcripts=tmp_path / "games.jsonl", name="same", **options)
        scores = evaluate_player(
            EndpointPlayer(url, "clockwise"), COIN, transcripts=tmp_path / "games.jsonl", name="same", **options
        )
    assert (scores.transcripts, scores.faults) == (expected.transcripts, {})
    assert len(+made) == len(FAULTS) + 1
    turns = sum(row["steps"] for row in scores.rows)
    assert scores.completion_tokens >= 2 * turns >= 2 * 0.95 * len(requests)


def test_a_timeout_is_survived():
    with serving(in_turn(TIMEOUT, completion("look"))) as (url, requests):
        assert EndpointPlayer(url, "slow", timeout=0.2, retries=50)([history_of(0)]) == ["look"]
    assert len(requests) > 1


@pytest.mark.parametrize(
    "answer",
    [
        error(503, "Down."),
        error(200, "Down."),
        OVERFLOW,
        completion("", ending=None),
        completion("x", ending="content_filter"),
    ],
)
def test_a_fault_that_lasts_is_reported_as_one(answer):
    with serving(in_turn(answer)) as (url, _):
        assert isinstance(EndpointPlayer(url, "broken", retries=1)([history_of(0)])[0], Fault)


def test_the_models_own_silence_costs_it_a_turn_and_is_never_sent_back_empty():
    with serving(in_turn(completion(None, ending="length"))) as (url, requests):
        scores = evaluate_player(EndpointPlayer(url, "thinker"), COIN, games=1, max_steps=2)
    assert (scores.not_understood, scores.faults, len(requests)) == (1, {}, 2)
    assert all(message["content"] for message in requests[1]["messages"])


def test_a_thought_that_the_template_opened_and_the_limit_cut_is_not_played():
    with serving(in_turn(completion("Hm.</think>north"), completion("Action: take coin", ending="length"))) as (url, _):
        (row,) = evaluate_player(EndpointPlayer(url, "thinker"), COIN, games=1, level=1, max_steps=2).rows
    assert (row["is_success"], row["not_understood"]) == (False, 1)


def test_a_server_that_cuts_in_silence_is_found_out_and_a_named_context_is_kept():
    def cutting(messages):
        status, body = completion("look", messages)
        body["usage"]["prompt_tokens"] = min(tokens_in(messages), 2_000)
        return status, body

    with serving(cutting) as (url, requests):
        player = EndpointPlayer(url, "small")
        for turns in range(14):
            player([history_of(turns, size=1_000)])
        assert tokens_in(requests[-1]["messages"]) <= 2_000
        EndpointPlayer(url, "small", context=1_000, max_tokens=100)([history_of(14, size=1_000)])
        assert (tokens_in(requests[-1]["messages"]) <= 900, requests[-1]["max_tokens"]) == (True, 100)


def test_a_model_without_a_system_role_gets_the_goal_as_the_users():
    with serving(in_turn(error(400, "System role not supported"), completion("look"))) as (url, requests):
        assert EndpointPlayer(url, "gemma")([history_of(0)]) == ["look"]
    assert [(each["role"], each["content"][:17]) for each in requests[1]["messages"]] == [
        ("user", "The goal.\n\nRoom 0")
    ]


def test_no_key_reaches_a_transcript_a_log_or_an_error(tmp_path, caplog):
    caplog.set_level(logging.DEBUG)
    with serving(in_turn(error(401, f"Wrong key {KEY}"), completion(f"say {KEY}"), error(200, KEY))) as (url, requests):
        player = EndpointPlayer(url, "echo", retries=0)
        with pytest.raises(UsageError, match=r"401.*Wrong key") as refused:
            player([history_of(0)])
        with pytest.warns(UserWarning, match="put aside") as warned:
            scores = evaluate_player(player, COIN, games=1, transcripts=tmp_path / "games.jsonl")
    files = "".join(file.read_text() for file in tmp_path.iterdir())
    assert (requests[0]["key"], "say [key]" in files) == (f"Bearer {KEY}", True)
    assert KEY not in f"{files} {caplog.text} {refused.getrepr()} {warned[0].message} {scores} {player}"


def test_the_example_plays_and_then_has_nothing_left_to_ask(monkeypatch, tmp_path, capsys):
    parrot = parrot_of(oracle_chats(COIN, split="test", level=5, max_steps=15, games=3))
    monkeypatch.chdir(tmp_path)
    with serving(lambda messages: completion(parrot([messages])[0])) as (url, requests):
        monkeypatch.setattr(sys, "argv", ["", url, "parrot", "3"])
        for _ in range(2):
            runpy.run_path(str(ROOT / "examples/chat_endpoint.py"))
    assert capsys.readouterr().out.count("Won 3 of 3 games. 0%") == 2
    assert [(each["path"], each["model"]) for each in requests] == [("/v1/chat/completions", "parrot")] * 15
