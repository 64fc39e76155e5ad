"""Teaches SmolLM2-135M-Instruct to play Coin Collector, by SFT and then GRPO. It needs the extra "llm".

Usage: python train_language_model.py FOLDER [MODEL]

FOLDER gets both tuned models, their transcripts on the test games, and result.json with the curves and scores.
A run that was stopped goes on after its last finished stage.
"""

import json
import os
import sys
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
SFT_EPISODES, GRPO_STEPS = 320, 16
GAMES = {"valid": 50, "test": 100}
TRAINING = {"use_cpu": not torch.cuda.is_available(), "activation_checkpointing": False, "report_to": "none"}
TRAINING |= {"save_strategy": "no", "logging_steps": 1}


def load(name):
    """Only the last layers learn, which more than halves the cost. Their weights need the precision of float32."""
    model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.bfloat16).requires_grad_(False)
    model.model.layers[-TRAINED_LAYERS:].float().requires_grad_(True)
    return model, AutoTokenizer.from_pretrained(name)


def sft(name, out):
    """The model imitates the oracle's commands."""
    model, tokenizer = load(name)
    chats = tw_envs.oracle_chats(ID, episodes=SFT_EPISODES, **GAME)
    options = {"per_device_train_batch_size": 2, "learning_rate": 5e-4, "warmup_steps": 5, "num_train_epochs": 1}
    config = SFTConfig(out, **options, **TRAINING)
    return SFTTrainer(model, config, train_dataset=sft_dataset(chats, tokenizer), processing_class=tokenizer)


def grpo(name, out):
    """At each step it plays four games four times, and moves toward the episodes that won."""
    model, tokenizer = load(name)
    options = {"per_device_train_batch_size": 2, "gradient_accumulation_steps": 8, "num_generations": 4}
    options |= {"learning_rate": 3e-5, "max_steps": GRPO_STEPS, "max_completion_length": REPLY_TOKENS}
    config = GRPOConfig(out, **options, **TRAINING)
    return GRPOTrainer(model, args=config, processing_class=tokenizer, **rollouts(ID, **GAME))


def train(make_trainer, name, out):
    """Returns the loss at each step of SFT, or the share of games that were won at each step of GRPO."""
    trainer = make_trainer(name, out)
    trainer.train()
    trainer.model.bfloat16()
    trainer.save_model()
    return [row.get("reward", row["loss"]) for row in trainer.state.log_history if "loss" in row]


def score(name, split, transcripts):
    player, games = TransformersPlayer(name, max_tokens=REPLY_TOKENS), GAMES[split]
    scores = tw_envs.evaluate_player(player, ID, split=split, games=games, n_envs=50, transcripts=transcripts, **GAME)
    return {
        "games": games,
        "won": fmean(row["is_success"] for row in scores.rows),
        "not_understood": scores.not_understood,
    }


def main(folder, model=MODEL):
    folder = Path(folder)
    file = folder / "result.json"
    result = json.loads(file.read_text()) if file.exists() else {"format": 1, "model": model, "game": GAME}

    def stage(key, work, *arguments):
        if key not in result:
            start = time.process_time()
            result[key] = {"value": work(*arguments), "cpu_seconds": round(time.process_time() - start)}
            file.write_text(json.dumps(result, indent=1) + "\n")
        print(key, result[key])

    folder.mkdir(parents=True, exist_ok=True)
    models = {"untuned": model, "sft": str(folder / "sft"), "grpo": str(folder / "grpo")}
    for name, start, make_trainer in (("sft", "untuned", sft), ("grpo", "sft", grpo)):
        stage(f"{name} curve", train, make_trainer, models[start], models[name])
        stage(f"{name} valid", score, models[name], "valid", None)
    for name, path in models.items():
        stage(f"{name} test", score, path, "test", folder / f"{name}.jsonl")


if __name__ == "__main__":
    main(*sys.argv[1:3]) if sys.argv[1:] else sys.exit(__doc__)
