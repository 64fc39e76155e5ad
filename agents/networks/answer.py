"""The network that answers a game's question. It is a part of the policy, and `Answerer` trains it."""

from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
import torch as th
from gymnasium import spaces
from numpy.typing import NDArray
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import VecEnv
from torch import nn

from tw_envs import WordSpace
from tw_envs.common.checks import Among, UsageError, check_arguments, checked

from ..buffers.episodes import Arrays
from .body import ENCODERS, Body
from .heads.words import ANSWER_SLOT, WordHead
from .reading import MASKED, as_tensors, vocabulary_of

# The published answerer stacks more blocks on the encoder, and points at a token.
_ENCODER_OPTIONS: dict[str, dict[str, object]] = {"qanet": {"blocks": 5, "mentions": True}}


class AnswerNetwork(nn.Module):
    """Reads one observation, and points at the answer in it or picks yes or no. The arguments are `Answerer`'s."""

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
        self._read_by_verb, self._columns = action_space.reads[:, self.slot], action_space.columns[self.slot]
        extractor = features_extractor_class or ENCODERS[encoder]
        given = check_arguments(extractor, features_extractor_kwargs or {}, without=["observation_space"])
        usual = {} if features_extractor_class else _ENCODER_OPTIONS.get(encoder, {})
        options: dict[str, Any] = usual | given
        self.body = Body(observation_space, extractor(observation_space, **options), 64, 0, 0)
        self.head = WordHead(self.words, vocabulary_of(observation_space), 64, self.body.mention_dim)

    def forward(self, observations: Arrays) -> th.Tensor:
        """Logits of the answers."""
        batch = {key: np.atleast_2d(part) for key, part in observations.items()}
        inputs = as_tensors(batch, self.body.shared.weight.device)
        latent = self.body(inputs)
        logits = self.head(latent.shared, latent).squeeze(2)
        return logits.masked_fill(inputs["action_mask"][:, self._columns] == 0, MASKED)

    @th.no_grad()
    def answers(self, observations: Arrays) -> NDArray[np.int64]:
        if self.training:  # walking every module costs as much as a layer
            self.eval()
        return self(observations).argmax(1).cpu().numpy()

    def fill(self, actions: NDArray[Any], observations: Arrays) -> NDArray[Any]:
        """`actions`, one or a batch, with the answer in each."""
        actions = actions.copy()
        actions[..., self.slot] = self.answers(observations).reshape(actions.shape[:-1])
        return actions

    def fill_where_read(self, actions: NDArray[Any], observations: Arrays, envs: VecEnv) -> NDArray[Any]:
        """Like `fill`, but only where a game will read the answer: after the verb for it, and on the last step."""
        is_last = np.add(envs.get_attr("steps"), 1) >= envs.get_attr("max_steps")
        read, actions = self._read_by_verb[actions[:, 0]] | is_last, actions.copy()
        if read.any():
            actions[read] = self.fill(actions[read], {key: part[read] for key, part in observations.items()})
        return actions
