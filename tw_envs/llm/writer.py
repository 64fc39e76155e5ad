"""Batched generation that reads each turn of a game once."""

import inspect
from typing import Any

from ..common.extras import require
from .prompts import Tokens


class Writer:
    """Has a Transformers model write a reply to each prompt.

    A game's next prompt mostly carries on from its last one, so the keys and values of the last call are kept.
    Without them, the cost of a game would grow with the square of its length.
    """

    def __init__(self, model: Any, generation_config: Any) -> None:
        self._torch, self._transformers = require("torch", "llm"), require("transformers", "llm")
        self._model, self._config = model, generation_config
        stops = generation_config.eos_token_id
        self.stops = set(stops if isinstance(stops, list) else [stops])
        self._can_reuse = self._has_plain_cache()
        self._cache: Any = None
        self._rows: list[tuple[int, Tokens]] = []  # each row's padding and prompt in that cache

    def __call__(self, prompts: list[Tokens]) -> list[Tokens]:
        torch, model = self._torch, self._model
        width, is_seq2seq = max(map(len, prompts)), model.config.is_encoder_decoder
        tokens = torch.full((len(prompts), width), self._config.pad_token_id)
        mask = torch.zeros_like(tokens)
        for row, prompt in enumerate(prompts):
            columns = slice(len(prompt)) if is_seq2seq else slice(width - len(prompt), width)
            tokens[row, columns], mask[row, columns] = torch.tensor(prompt), 1
        inputs = {"input_ids": tokens.to(model.device), "attention_mask": mask.to(model.device)}
        if self._can_reuse:
            inputs |= {"cache": self._carried_over(prompts, width)}
        self._cache, self._rows = None, []
        was_training = model.training
        try:
            written = model.eval().generate(**inputs, generation_config=self._config)
        finally:
            model.train(was_training)
        if self._can_reuse:
            self._cache, self._rows = inputs["cache"], [(width - len(each), each) for each in prompts]
        return [self._up_to_stop(row) for row in written[:, 1 if is_seq2seq else width :].tolist()]

    def _up_to_stop(self, written: Tokens) -> Tokens:
        return written[: next((place + 1 for place, token in enumerate(written) if token in self.stops), None)]

    def _has_plain_cache(self) -> bool:
        """Whether every layer keeps a key and a value for each token, as sliding windows and recurrences do not."""
        model, config = self._model, self._config
        if model.config.is_encoder_decoder or (config.num_beams or 1) > 1 or config.cache_implementation:
            return False
        layers = self._transformers.DynamicCache(config=model.config).layers
        takes_cache = "cache" in inspect.signature(model.forward).parameters
        return takes_cache and {type(layer) for layer in layers} == {self._transformers.DynamicLayer}

    def _carried_over(self, prompts: list[Tokens], width: int) -> Any:
        """A cache of the batch's first columns: as many as are known, or are padding, in every row."""
        sources, columns = [], width - 1
        for prompt in prompts:
            # Only a game in progress finds its row, so a model that is trained between games meets nothing stale.
            earlier = [(len(old), row) for row, (_, old) in enumerate(self._rows) if _carries_on(prompt, old)]
            known, row = max(earlier, default=(0, 0))
            padding = width - len(prompt)
            sources.append((row, self._rows[row][0] - padding if known else 0))
            columns = min(columns, padding + known)
        cache = self._transformers.DynamicCache(config=self._model.config)
        if columns:
            rows, shifts = self._torch.tensor(sources).T[:, :, None]
            places = (self._torch.arange(columns) + shifts).clamp(0, self._cache.get_seq_length() - 1)
            for index, layer in enumerate(self._cache.layers):
                cache.update(*(part[rows, :, places].transpose(1, 2) for part in (layer.keys, layer.values)), index)
        return cache


def _carries_on(prompt: Tokens, old: Tokens) -> bool:
    return len(old) < len(prompt) and prompt[: len(old)] == old
