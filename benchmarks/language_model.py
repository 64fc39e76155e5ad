"""A small language model on each game, beside the random player and the shipped agents on the same games.

It prints the table of docs/language-models.md. The model's rows are read from data/results/language-model.json.
With `--play FOLDER` the model plays again, its transcripts go into that folder, and the kept rows are replaced.
"""

import argparse
import json
from importlib import metadata
from pathlib import Path
from statistics import fmean

import tw_agents
import tw_envs
from tw_envs.command_line import print_table

ROOT = Path(__file__).parents[1]
KEPT = ROOT / "data/results/language-model.json"
MODEL, GAMES = "google/flan-t5-small", 20
CASES = {
    "Coin Collector, hard, level 4": ("TW/CoinCollector-v0", {"mode": "hard", "level": 4}, "coin-hard"),
    "QAit, location": ("TW/QAit-v0", {"question": "location"}, "qait-location-fixed"),
    "QAit, existence": ("TW/QAit-v0", {"question": "existence"}, "qait-existence-fixed"),
    "QAit, attribute": ("TW/QAit-v0", {"question": "attribute"}, "qait-attribute-fixed"),
    "Quests, choices": ("TW/QuestChoice-v0", {}, "quest-choice"),
    "Quests, words": ("TW/QuestWords-v0", {}, "quest-words"),
    "Cooking, level 1": ("TW/Cooking-v0", {"level": 1}, "cooking-1"),
}


def play(folder):
    model, said = tw_envs.llm.TransformersPlayer(MODEL, max_tokens=12, turns=1), {}

    def player(histories):
        """A greedy model with a short memory often meets a prompt again, and need not be asked twice."""
        keys = [json.dumps([task, *rest[-3:]]) for task, *rest in histories]
        if new := {key: history for key, history in zip(keys, histories, strict=True) if key not in said}:
            said.update(zip(new, model(list(new.values())), strict=True))
        return [said[key] for key in keys]

    options = {"games": GAMES, "n_envs": GAMES, "name": MODEL, "progress_bar": True}
    rows = {
        case: tw_envs.evaluate_player(player, id, transcripts=folder / f"{shipped}.jsonl", **options, **arguments).rows
        for case, (id, arguments, shipped) in CASES.items()
    }
    versions = {name: metadata.version(name) for name in ("torch", "transformers")}
    KEPT.write_text(json.dumps({"format": 1, "model": MODEL, "versions": versions, "rows": rows}) + "\n")


def won(rows):
    return f"{fmean(row['is_success'] for row in rows):.2f}"


def model_columns(rows):
    return [won(rows), f"{sum(row['not_understood'] for row in rows) / sum(row['steps'] for row in rows):.2f}"]


def ours(id, arguments, shipped):
    return f"{won(tw_envs.evaluate(tw_agents.load(shipped), id, games=GAMES, **arguments))} (`{shipped}`)"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--play", type=Path, metavar="FOLDER")
    if folder := parser.parse_args().play:
        play(folder)
    kept, table = json.loads(KEPT.read_text())["rows"], []
    for case, (id, arguments, shipped) in CASES.items():
        random = tw_envs.references(id, games=GAMES, **arguments)["random"]
        table.append([case, str(GAMES), *model_columns(kept[case]), f"{random:.2f}", ours(id, arguments, shipped)])
    print_table(["Game", "Test games", "The model wins", "Not understood", "Random wins", "Ours wins"], table)
