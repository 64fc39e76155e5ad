"""A chat endpoint of the OpenAI kind as a player. It needs the extra "llm".

Usage: python chat_endpoint.py URL MODEL [GAMES], where URL is such as http://127.0.0.1:8080/v1
The key, if the server wants one, is read from OPENAI_API_KEY.
"""

import os
import sys
from concurrent.futures import ThreadPoolExecutor

from openai import OpenAI

import tw_envs


class EndpointPlayer:
    """It sends one request for each history, all at once. The client waits and tries again if the server is busy."""

    def __init__(self, url: str, model: str):
        self.client = OpenAI(base_url=url, api_key=os.environ.get("OPENAI_API_KEY") or "none", max_retries=5)
        self.model = model

    def __call__(self, histories):
        with ThreadPoolExecutor(len(histories)) as threads:
            return list(threads.map(self.command_after, histories))

    def command_after(self, history):
        completion = self.client.chat.completions.create(model=self.model, messages=history)
        return completion.choices[0].message.content or ""  # a refusal has no content


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    url, model, games = *sys.argv[1:3], int(sys.argv[3]) if len(sys.argv) > 3 else 10
    scores = tw_envs.evaluate_player(
        EndpointPlayer(url, model),
        "TW/CoinCollector-v0",
        level=5,
        max_steps=15,
        games=games,
        n_envs=8,
        name=model,
        transcripts="chat-endpoint.jsonl",
        progress_bar=True,
    )
    won = sum(row["is_success"] for row in scores.rows)
    print(f"Won {won} of {games} games. {scores.not_understood:.0%} of the commands were not understood.")
