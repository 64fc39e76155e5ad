"""The network that answers a game's question. It is a part of the policy, and `Answerer` trains it."""

from collections.abc import Mapping
from typing import Annotated, Any

import torch as th
from gymnasium import spaces
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import nn

from tw_envs import WordSpace
from tw_envs.common.checks import Among, UsageError, check_arguments, checked

from .body import ENCODERS, Body
from .heads.words import ANSWER_SLOT, WordHead
from .shapes import MASKED, Steps, only_where
from .tokens import vocabulary_of

# The published answerer stacks more blocks on the encoder, and points at a token.
_ENCODER_OPTIONS: dict[str, dict[str, object]] = {"qanet": {"blocks": 5, "mentions": True}}


class AnswerNetwork(nn.Module):
    """Reads one observation, and points at the answer in it or picks yes or no. The arguments are `Answerer`'s."""

    is_read_by_verb: th.Tensor

    @checked
    def __init__(
        self,
        observation_space: spaces.Space,
        action_space: spaces.Space,
        encoder: Annotated[str, Among(ENCODERS)] = "compact",
        features_extractor_class: type[BaseFeaturesExtractor] | None = None,
        features_extractor_kwargs: Mapping[str, object] | None = None,
    ) -> None:
        super().__init__()
        if not isinstance(action_space, WordSpace) or ANSWER_SLOT not in action_space.slots:
            raise UsageError(f"This game asks no questions, as its actions have no {ANSWER_SLOT!r}: drop the answerer.")
        self.options = {
            "encoder": encoder,
            "features_extractor_class": features_extractor_class,
            "features_extractor_kwargs": features_extractor_kwargs,
        }
        self.words = action_space.slots[ANSWER_SLOT]
        self.slot = list(action_space.slots).index(ANSWER_SLOT)
        self._columns = action_space.columns[self.slot]
        self.register_buffer("is_read_by_verb", th.tensor(action_space.reads[:, self.slot]), persistent=False)
        extractor = features_extractor_class or ENCODERS[encoder]
        given = check_arguments(extractor, features_extractor_kwargs or {}, without=["observation_space"])
        usual = {} if features_extractor_class else _ENCODER_OPTIONS.get(encoder, {})
        options: dict[str, Any] = usual | given
        self.body = Body(observation_space, extractor(observation_space, **options), 64, 0, 0)
        self.head = WordHead(self.words, vocabulary_of(observation_space), 64, self.body.mention_dim)

    def forward(self, observations: Steps) -> th.Tensor:
        """Logits of the answers."""
        latent = self.body(observations)
        logits = self.head(latent.shared, latent).squeeze(2)
        return logits.masked_fill(observations["action_mask"][:, self._columns] == 0, MASKED)

    def fill(self, actions: th.Tensor, observations: Steps, is_last: th.Tensor) -> th.Tensor:
        """`actions` with the answer wherever a game reads it: after the verb for it, and on the last step."""
        is_read, given = self.is_read_by_verb.take(actions[:, 0]) | is_last, {"answer": actions[:, self.slot]}
        answers = only_where(is_read, lambda steps: {"answer": self(steps).argmax(1)}, observations, given)
        return actions.select_scatter(answers["answer"], 1, self.slot)
