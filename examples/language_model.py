"""A Hugging Face model as a player. It needs the extra "llm". Usage: python language_model.py [GAMES [MODEL]]"""

import sys

from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer

import tw_envs

MODEL = "google/flan-t5-small"


class HuggingFacePlayer:
    """It reads the task, its last `turns` commands with the texts before them, and the current text."""

    def __init__(self, model: str, turns: int = 1, new_tokens: int = 12, device: str = "cpu"):
        self.continues_prompt = not AutoConfig.from_pretrained(model).is_encoder_decoder
        kind = AutoModelForCausalLM if self.continues_prompt else AutoModelForSeq2SeqLM
        self.model = kind.from_pretrained(model).to(device)
        self.tokenizer = AutoTokenizer.from_pretrained(model, padding_side="left" if self.continues_prompt else "right")
        self.tokenizer.pad_token = self.tokenizer.pad_token or self.tokenizer.eos_token
        self.turns, self.new_tokens = turns, new_tokens

    def __call__(self, histories):
        tokenizer = self.tokenizer
        prompts = [self.prompt([task, *rest[-2 * self.turns - 1 :]]) for task, *rest in histories]
        # A chat template writes the special tokens itself.
        batch = tokenizer(prompts, padding=True, add_special_tokens=not tokenizer.chat_template, return_tensors="pt")
        options = {"max_new_tokens": self.new_tokens, "do_sample": False, "pad_token_id": tokenizer.pad_token_id}
        written = self.model.generate(**batch.to(self.model.device), **options)
        start = batch["input_ids"].shape[1] if self.continues_prompt else 0
        return tokenizer.batch_decode(written[:, start:], skip_special_tokens=True)

    def prompt(self, messages):
        if self.tokenizer.chat_template:
            return self.tokenizer.apply_chat_template(messages, add_generation_prompt=True, tokenize=False)
        texts = [("Your command: " if each["role"] == "assistant" else "") + each["content"] for each in messages]
        return "\n\n".join([*texts, "What is your next command?"])


if __name__ == "__main__":
    games = int(sys.argv[1]) if len(sys.argv) > 1 else 10
    model = sys.argv[2] if len(sys.argv) > 2 else MODEL
    scores = tw_envs.evaluate_player(
        HuggingFacePlayer(model),
        "TW/CoinCollector-v0",
        level=2,
        max_steps=6,
        games=games,
        name=model,
        transcripts="language-model.jsonl",
        progress_bar=True,
    )
    won = sum(row["is_success"] for row in scores.rows)
    print(f"Won {won} of {games} games. {scores.not_understood:.0%} of the commands were not understood.")
