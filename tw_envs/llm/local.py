"""A Transformers model as a player."""

import copy
import hashlib
import os
from typing import Any

from ..common.checks import Count, NonNegative, UsageError, checked
from ..common.extras import require
from ..evaluation.replies import Reply
from ..wrappers.chat import History
from .context import Turns
from .prompts import Prompts, context_of
from .writer import Writer


class TransformersPlayer:
    """A model in your own process, which answers all histories in one batch.

    :param model: A name on the Hugging Face hub, a folder, or a loaded model: a causal one or an encoder-decoder.
    :param tokenizer: By default, the one that is stored with the model.
    :param device: Where a model that is given by name runs. By default, on the GPU if there is one.
    :param max_tokens: The most tokens of one reply. A model that thinks aloud needs many more.
    :param temperature: 0 takes the likeliest token, and anything else samples.
    :param context: The most tokens of a prompt and its reply together. By default, the model's own limit.
    :param turns: The most earlier turns that the model is shown. By default, all that fit.
    :param chat_template_kwargs: Options of the chat template, such as `{"enable_thinking": False}`.
    """

    @checked
    def __init__(
        self,
        model: Any,
        tokenizer: Any = None,
        *,
        device: str | None = None,
        max_tokens: Count = 64,
        temperature: NonNegative = 0.0,
        context: Count | None = None,
        turns: Turns = None,
        chat_template_kwargs: dict[str, Any] | None = None,
    ) -> None:
        transformers = require("transformers", "llm")
        self.model = model = _loaded(os.fspath(model), device) if isinstance(model, str | os.PathLike) else model
        self.name, self.device = str(model.name_or_path), model.device
        if tokenizer is None and not self.name:
            raise UsageError("This model was not loaded from a name or a folder: give its tokenizer too.")
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(self.name) if tokenizer is None else tokenizer
        limit = context_of(model, self.tokenizer)
        if context and context > limit:
            raise UsageError(f"context={context} is not valid: this model reads at most {limit} tokens.")
        room = (context or limit) - (0 if model.config.is_encoder_decoder else max_tokens)
        self._prompts = Prompts(self.tokenizer, room, turns, chat_template_kwargs)
        self._config = self._generation_config(max_tokens, temperature)
        self._writer = Writer(model, self._config)

    def __call__(self, histories: list[History]) -> list[Reply]:
        prompts = [self._prompts(history) for history in histories]
        return [
            Reply(self._prompts.reply(written, self._writer.stops), len(prompt), len(written))
            for prompt, written in zip(prompts, self._writer(prompts), strict=True)
        ]

    def identity(self) -> dict[str, object]:
        """All that decides its replies. A folder keeps its name when it gets new weights, so these are hashed."""
        torch, weights = require("torch", "llm"), hashlib.sha256()
        for tensor in self.model.parameters():
            weights.update(tensor.detach().cpu().reshape(-1).view(torch.uint8).numpy())
        prompts, config = self._prompts, self._config
        return {
            "weights": weights.hexdigest(),
            "prompts": [self.tokenizer.chat_template, prompts.template, prompts.room, prompts.turns],
            "replies": [config.max_new_tokens, config.do_sample and config.temperature],
        }

    def _generation_config(self, max_tokens: int, temperature: float) -> Any:
        config = copy.deepcopy(self.model.generation_config)
        own = config.eos_token_id if isinstance(config.eos_token_id, list) else [config.eos_token_id]
        stops = [token for token in dict.fromkeys([self.tokenizer.eos_token_id, *own]) if token is not None]
        config.eos_token_id, config.pad_token_id = stops, self.tokenizer.pad_token_id or stops[0]
        config.max_new_tokens, config.max_length, config.use_cache = max_tokens, None, True
        config.do_sample, config.temperature = temperature > 0, temperature or 1.0
        return config


def _loaded(name: str, device: str | None) -> Any:
    torch, transformers = require("torch", "llm"), require("transformers", "llm")
    is_seq2seq = transformers.AutoConfig.from_pretrained(name).is_encoder_decoder
    kind = transformers.AutoModelForSeq2SeqLM if is_seq2seq else transformers.AutoModelForCausalLM
    return kind.from_pretrained(name).to(device or torch.accelerator.current_accelerator(check_available=True) or "cpu")
