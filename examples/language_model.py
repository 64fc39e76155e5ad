"""Scores a Hugging Face model. It needs the extra "llm". Usage: python language_model.py [GAMES [MODEL]]"""

import sys

import tw_envs
from tw_envs.llm import TransformersPlayer

games = int(sys.argv[1]) if len(sys.argv) > 1 else 10
model = sys.argv[2] if len(sys.argv) > 2 else "HuggingFaceTB/SmolLM2-135M-Instruct"
player = TransformersPlayer(model, max_tokens=12)
scores = tw_envs.evaluate_player(
    player, "TW/CoinCollector-v0", level=2, max_steps=6, games=games, transcripts="language-model.jsonl"
)
won = sum(row["is_success"] for row in scores.rows)
print(f"Won {won} of {games} games. {scores.not_understood:.0%} of the commands were not understood.")
