"""`TransformersPlayer` and training with TRL, on tiny untrained models."""

import json
import runpy
import sys
from functools import partial
from pathlib import Path

import gymnasium as gym
import pytest
import torch
from playing import COIN, QAIT
from talking import TEMPLATE, tiny_model

from tw_envs import UsageError, evaluate_player, oracle_chats
from tw_envs.llm import TransformersPlayer
from tw_envs.llm.trl import rollouts, sft_dataset

ROOT = Path(__file__).parents[2]
WORDS = gym.make(COIN).unwrapped.vocabulary.words
SMALL = {"level": 3, "max_steps": 4, "games": 5}


@pytest.fixture(autouse=True)
def private(monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY", True)
    monkeypatch.setenv("TRL_EXPERIMENTAL_SILENCE", "1")
    monkeypatch.chdir(tmp_path)


def saved(model, tokenizer):
    for part in (model, tokenizer):
        part.save_pretrained("model")
    return "model"


def inputs_of(model):
    """Gets the shape of each batch of tokens that the model reads."""
    shapes = []
    model.get_input_embeddings().register_forward_hook(lambda _, inputs, __: shapes.append(inputs[0].shape))
    return shapes


@pytest.mark.parametrize(
    ("kind", "template"), [("llama", TEMPLATE), ("mistral", TEMPLATE), ("llama", None), ("t5", None)]
)
def test_a_batch_plays_as_each_prompt_alone_does_from_scratch(kind, template):
    model, tokenizer = tiny_model(WORDS, kind, template)
    scores = evaluate_player(TransformersPlayer(model, tokenizer, max_tokens=3), COIN, n_envs=3, **SMALL | {"games": 4})
    turns = [(history[:turn], history[turn]["content"]) for history in scores.transcripts for turn in (2, 6, 8)]
    alone = [TransformersPlayer(model, tokenizer, max_tokens=3)([history])[0] for history, _ in turns]
    assert alone == [reply for _, reply in turns]
    assert len(set(alone)) > 1
    assert scores.prompt_tokens > scores.completion_tokens > 0


def test_each_turn_is_read_once():
    model, tokenizer = tiny_model(WORDS)
    shapes = inputs_of(model)
    scores = evaluate_player(TransformersPlayer(model, tokenizer, max_tokens=1), COIN, games=1, max_steps=10)
    assert sum(shape.numel() for shape in shapes) == len(
        tokenizer.apply_chat_template(scores.transcripts[0][:-2], add_generation_prompt=True)["input_ids"]
    )


def test_a_small_context_is_kept_to_and_a_template_needs_no_system_role():
    no_system = "{% if messages[0].role == 'system' %}{{ raise_exception('No system role.') }}{% endif %}" + TEMPLATE
    model, tokenizer = tiny_model(WORDS, template=no_system, context=160)
    player, prompts = TransformersPlayer(model, tokenizer, max_tokens=2), []
    generate = model.generate
    model.generate = lambda **given: prompts.append(given["input_ids"][0]) or generate(**given)
    evaluate_player(player, COIN, games=1, max_steps=8)
    assert all(len(each) <= 158 and "find the coin" in tokenizer.decode(each) for each in prompts)
    with pytest.raises(UsageError, match="context has room for 18"):
        evaluate_player(TransformersPlayer(model, tokenizer, max_tokens=2, context=20), COIN)


def test_a_thought_that_the_template_opens_is_marked_as_one():
    model, tokenizer = tiny_model(WORDS, template=TEMPLATE.replace("<assistant> {%", "<assistant> <think>\n{%"))
    scores = evaluate_player(TransformersPlayer(model, tokenizer, max_tokens=1), COIN, games=1, max_steps=1)
    assert scores.transcripts[0][2]["content"].startswith("<think>")


def test_the_example_plays_and_a_folder_with_new_weights_is_another_player(monkeypatch, capsys):
    model, tokenizer = tiny_model(WORDS)
    monkeypatch.setattr(sys, "argv", ["", "2", saved(model, tokenizer)])
    for _ in range(2):
        runpy.run_path(str(ROOT / "examples/language_model.py"))
    assert capsys.readouterr().out.count("of 2 games") == 2
    torch.nn.init.zeros_(model.lm_head.weight[0])
    saved(model, tokenizer)
    with pytest.raises(UsageError, match="not known to be this player's"):
        runpy.run_path(str(ROOT / "examples/language_model.py"))


@pytest.mark.parametrize("context", [1024, 400])
def test_sft_learns_each_command_once_and_nothing_else_and_cuts_no_answer(context):
    _, tokenizer = tiny_model([*gym.make(QAIT).unwrapped.vocabulary.words, "answer", "yes", "no"])
    chats = oracle_chats(QAIT, question="attribute", episodes=4)
    rows = sft_dataset(chats, tokenizer, context=context)
    learned = tokenizer.decode([label for labels in rows["labels"] for label in labels if label != -100])
    assert learned == " ".join(f"{each['content']} <end>" for chat in chats for each in chat["messages"][2::2])
    assert len(rows) > len(chats)
    assert max(map(len, rows["input_ids"])) <= context


def trainer_for(parts, model, tokenizer):
    from trl import GRPOConfig, GRPOTrainer

    sizes = {"num_generations": 4, "per_device_train_batch_size": 8, "max_completion_length": 1, "max_steps": 1}
    config = GRPOConfig("out", use_cpu=True, bf16=False, learning_rate=0.1, save_strategy="no", **sizes)
    return GRPOTrainer(model, args=config, processing_class=tokenizer, **parts)


@pytest.mark.parametrize("turns", [None, 1])
def test_a_group_shares_its_start_and_only_the_models_tokens_are_learned_for_success(turns):
    model, tokenizer = tiny_model(["yes", "no", "wait"])
    parts = rollouts(QAIT, question="existence", max_steps=4, turns=turns, episodes=2)
    trainer = trainer_for(parts, model, tokenizer)
    played = parts["rollout_func"]([prompt for prompt in parts["train_dataset"]["prompt"] for _ in range(8)], trainer)
    starts = [json.dumps(history[:2]) for history in played["messages"]]
    assert starts == [starts[0]] * 8 + [starts[8]] * 8 != starts[:1] * 16
    assert parts["reward_funcs"][0](**played) == [row["is_success"] for row in played["row"]]
    assert set(played["is_success"]) == {True, False}
    player = TransformersPlayer(model, tokenizer, max_tokens=1, turns=turns)
    for prompt, rest, mask, history in zip(
        *map(played.get, ("prompt_ids", "completion_ids", "env_mask", "messages")), strict=True
    ):
        replies = {
            tuple(player._prompts(history[:turn])): history[turn]["content"] for turn in range(2, len(history), 2)
        }
        own = [(tuple(prompt + rest[:place]), rest[place]) for place, is_own in enumerate(mask) if is_own]
        assert all(before in replies for before, _ in own)  # each comes after a prompt of scoring
        if turns is None:
            assert [tokenizer.decode(token).replace("<end>", "") for _, token in own] == list(replies.values())
    before = model.lm_head.weight.clone()
    trainer.train()
    assert not torch.equal(before, model.lm_head.weight)


def test_the_example_of_sft_and_grpo_runs_every_stage():
    main = runpy.run_path(str(ROOT / "examples/train_language_model.py"))["main"]
    main.__globals__.update(SFT_EPISODES=2, GRPO_STEPS=1, REPLY_TOKENS=1, GAMES={"valid": 1, "test": 1})
    main.__globals__["GAME"].update(level=1, max_steps=1)
    main("run", saved(*tiny_model(WORDS)))
    result = json.loads(Path("run/result.json").read_text())
    assert [len(result[f"{name} curve"]["value"]) for name in ("sft", "grpo")] == [1, 1]
    assert [result[f"{name} test"]["value"]["games"] for name in ("untuned", "sft", "grpo")] == [1, 1, 1]


def test_a_step_of_grpo_on_alfworld_takes_under_thirty_lines(monkeypatch):
    example = ROOT / "examples/grpo_alfworld.py"
    model, tokenizer = tiny_model(["look", "inventory"])
    monkeypatch.setattr(sys, "argv", ["", saved(model, tokenizer), "1"])
    monkeypatch.setattr("tw_envs.llm.trl.rollouts", partial(rollouts, max_steps=2))
    log = runpy.run_path(str(example))["trainer"].state.log_history[0]
    assert (log["step"], log["rewards/success/mean"]) == (1, 0)
    assert 2 <= log["completions/mean_length"] <= 2 * 24  # of the model's own tokens
    assert len(example.read_text().splitlines()) < 30
