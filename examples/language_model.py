"""Scores a small language model on QAit. It needs the extra "vectors". Usage: python language_model.py [GAMES]"""

import sys

import gymnasium as gym
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

import tw_envs

MODEL, TURNS = "google/flan-t5-small", 6
games = int(sys.argv[1]) if len(sys.argv) > 1 else 50
tokenizer, model = AutoTokenizer.from_pretrained(MODEL), AutoModelForSeq2SeqLM.from_pretrained(MODEL)


def complete(prompt):
    written = model.generate(**tokenizer(prompt, return_tensors="pt"), max_new_tokens=6)
    return tokenizer.decode(written[0], skip_special_tokens=True)


game = tw_envs.TextInterface(gym.make("TW/QAit-v0", question="existence", split="test", max_steps=TURNS))
right = 0
for index in range(games):
    game.reset(options={"game": index})
    seen = [game.text]
    for turn in range(1, TURNS + 1):
        if turn < TURNS:
            options = ", ".join(f"go {noun}" for noun in game.words["noun"][:4])
            command = complete(f"{game.text}\nYou want to know: {game.goal}\nWhat do you do next? Options: {options}")
        else:
            notes = " ".join(dict.fromkeys(seen))
            command = "answer " + complete(f"{notes}\n{game.goal} Options: {', '.join(game.words['answer'])}")
        text, _, over, _, info = game.step(command)
        seen.append(text)
        if over:
            break
    right += info["is_success"]
print(f"Won {right} of {games} games.")
