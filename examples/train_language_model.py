"""Teaches SmolLM2-135M-Instruct to play Coin Collector, by SFT and then GRPO. It needs the extra "llm".

FOLDER gets both tuned models, their transcripts, and result.json with the curves and scores.
A run that was stopped goes on after its last finished stage.
"""

import argparse
import json
import os
import random
import re
import time
from pathlib import Path
from statistics import fmean

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer
from trl import GRPOConfig, GRPOTrainer, SFTConfig, SFTTrainer

import tw_envs
from tw_envs.llm import TransformersPlayer
from tw_envs.llm.trl import rollouts, sft_dataset

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
ID = "TW/CoinCollector-v0"
GAME = {"level": 5, "max_steps": 6, "offer": False}  # five rooms in a row, and one turn to spare
REPLY_TOKENS, TRAINED_LAYERS = 4, 12
SFT_EPISODES, GRPO_STEPS = 240, 8
GAMES = {"valid": 50, "test": 100}


def load(name, dtype):
    """Only the last layers learn, which halves the cost. They stay in float32, as bfloat16 would round a step away."""
    model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32).requires_grad_(False)
    model.model.embed_tokens.to(dtype)
    model.model.layers[:-TRAINED_LAYERS].to(dtype)
    model.model.layers[-TRAINED_LAYERS:].requires_grad_(True)
    return model, AutoTokenizer.from_pretrained(name)


def sft(model, tokenizer, **options):
    """The model imitates the oracle's commands."""
    chats = tw_envs.oracle_chats(ID, episodes=SFT_EPISODES, **GAME)
    config = SFTConfig(per_device_train_batch_size=2, learning_rate=5e-4, warmup_steps=5, num_train_epochs=1, **options)
    return SFTTrainer(model, config, train_dataset=sft_dataset(chats, tokenizer), processing_class=tokenizer)


def grpo(model, tokenizer, **options):
    """At each step it plays four games four times, and moves toward the episodes that won."""
    options |= {"per_device_train_batch_size": 2, "gradient_accumulation_steps": 8, "num_generations": 4}
    config = GRPOConfig(learning_rate=1e-4, max_steps=GRPO_STEPS, max_completion_length=REPLY_TOKENS, **options)
    return GRPOTrainer(model, args=config, processing_class=tokenizer, **rollouts(ID, **GAME))


def train(make_trainer, name, out, dtype):
    """Returns the loss at each step of SFT, or the share of games that were won at each step of GRPO."""
    options = {"use_cpu": not torch.cuda.is_available(), "bf16": dtype == torch.bfloat16}
    options |= {"activation_checkpointing": False, "save_strategy": "no", "logging_steps": 1, "report_to": "none"}
    trainer = make_trainer(*load(name, dtype), output_dir=out, **options)
    trainer.train()
    trainer.model.float()
    trainer.save_model()
    return [round(row.get("reward", row["loss"]), 4) for row in trainer.state.log_history if "loss" in row]


def random_commands(histories):
    return [random.choice(["go north", "go south", "go east", "go west", "take coin"]) for _ in histories]


def random_exits(histories):
    """It reads the room, but does not know where it came from."""
    rooms = [history[-1]["content"] for history in histories]
    exits = [re.findall(r"\b(?:north|south|east|west)\b", room) for room in rooms]
    return [
        "take coin" if "coin" in room else f"go {random.choice(ways)}" for room, ways in zip(rooms, exits, strict=True)
    ]


def score(player, split, transcripts, dtype):
    """A player is a function, or the name of a model."""
    if isinstance(player, str):
        model = AutoModelForCausalLM.from_pretrained(player, dtype=dtype)
        player = TransformersPlayer(model.cuda() if torch.cuda.is_available() else model, max_tokens=REPLY_TOKENS)
    games = GAMES[split]
    scores = tw_envs.evaluate_player(player, ID, split=split, games=games, n_envs=25, transcripts=transcripts, **GAME)
    won = fmean(row["is_success"] for row in scores.rows)
    return {"games": games, "won": won, "not_understood": round(scores.not_understood, 4)}


def main(folder, model=MODEL, bfloat16=False):
    folder, dtype = Path(folder), torch.bfloat16 if bfloat16 else torch.float32
    file = folder / "result.json"
    result = json.loads(file.read_text()) if file.exists() else {"format": 1, "model": model, "game": GAME}

    def stage(key, work, *arguments):
        if key not in result:
            start = time.process_time()
            result[key] = {"value": work(*arguments, dtype), "cpu_seconds": round(time.process_time() - start)}
            file.write_text(json.dumps(result, indent=1) + "\n")
        print(key, result[key], flush=True)

    folder.mkdir(parents=True, exist_ok=True)
    players = {"random": random_commands, "random exits": random_exits, "untuned": model}
    for name, start, make_trainer in (("sft", "untuned", sft), ("grpo", "sft", grpo)):
        players[name] = str(folder / name)
        stage(f"{name} curve", train, make_trainer, players[start], players[name])
        stage(f"{name} valid", score, players[name], "valid", folder / f"{name}-valid.jsonl")
    for name, player in players.items():
        stage(f"{name} test", score, player, "test", folder / f"{name}-test.jsonl")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", metavar="FOLDER")
    parser.add_argument("--model", default=MODEL)
    parser.add_argument("--bfloat16", action="store_true", help="faster on a GPU, and far slower on most processors")
    main(**vars(parser.parse_args()))
