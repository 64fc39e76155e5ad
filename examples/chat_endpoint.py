"""Scores a model on a server that speaks OpenAI's chat protocol. It needs the extra "llm".

Usage: python chat_endpoint.py URL MODEL [GAMES], where URL is such as http://127.0.0.1:8080/v1
The key, if the server wants one, is read from OPENAI_API_KEY. A run that was stopped goes on from its last turn.
"""

import sys

import tw_envs
from tw_envs.llm import EndpointPlayer

if len(sys.argv) < 3:
    sys.exit(__doc__)
url, model, games = *sys.argv[1:3], int(sys.argv[3]) if len(sys.argv) > 3 else 10
player = EndpointPlayer(url, model)
scores = tw_envs.evaluate_player(
    player, "TW/CoinCollector-v0", level=5, max_steps=15, games=games, n_envs=8, transcripts="chat-endpoint.jsonl"
)
won = sum(row["is_success"] for row in scores.rows)
print(f"Won {won} of {len(scores.rows)} games. {scores.not_understood:.0%} of the commands were not understood.")
print(f"The model read {scores.prompt_tokens:,} tokens and wrote {scores.completion_tokens:,}.")
