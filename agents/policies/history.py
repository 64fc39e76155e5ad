"""The policy that `Cloning` trains: the history encoder, with retrieval or generation on top."""

from typing import Any

import numpy as np
import torch as th
from gymnasium import spaces
from numpy.typing import NDArray
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.type_aliases import Schedule
from torch import nn

from tw_envs import ChoiceSpace, WordSpace
from tw_envs.common.checks import whole_number

from ..networks.encoders.history import SentenceEncoder, Turns, Words
from ..networks.heads.generation import Generation
from ..networks.heads.retrieval import Retrieval
from ..networks.reading import Inputs, sequence_positions, trimmed, vocabulary_of
from .base import State, as_batch

_ATTENDED_TURNS = 50


class HistoryPolicy(BasePolicy):
    """It retrieves in a game of choices, and generates in `TW/QuestWords-v0`. Its history reads observations only.

    encoder: "lstm" (the paper) or "convolution". width: of the encoders; the decoder has twice as many units.
    anonymous: read colours and materials by their place in the goal.
    product: add the dot product of history and candidate to a candidate's score.
    `Cloning` passes on `attention`, `copy`, `frozen_vectors` and `feature_head`.
    """

    def __init__(
        self,
        observation_space: spaces.Space,
        action_space: spaces.Space,
        lr_schedule: Schedule,
        encoder: str = "lstm",
        width: int = 128,
        vector_dim: int = 256,
        anonymous: bool = False,
        product: bool = False,
        beams: int = 4,
        attention: bool = False,
        copy: bool = False,
        frozen_vectors: bool = False,
        feature_head: bool = False,
    ) -> None:
        super().__init__(observation_space, action_space)
        self.vocabulary = vocabulary_of(observation_space)
        self.memory, dim = whole_number("width", width, 1), whole_number("vector_dim", vector_dim, 1)
        self.words = Words(self.vocabulary, dim, frozen_vectors, anonymous)
        self.goal_encoder, self.text_encoder = (SentenceEncoder(encoder, dim, width) for _ in range(2))
        self.history = nn.LSTM(2 * width, width, batch_first=True)
        self.decoder: Retrieval | Generation
        if isinstance(action_space, WordSpace):
            beams = whole_number("beams", beams, 1, 16)
            self.decoder = Generation(action_space, self.vocabulary, dim, width, attention, copy, beams)
        elif isinstance(action_space, ChoiceSpace) and not copy:
            self.decoder = Retrieval(action_space, encoder, dim, width, attention, product)
        else:
            raise ValueError("copy=True is for generation: use TW/QuestWords-v0, or leave it out.")
        self.feature_head = nn.Linear(width, dim) if feature_head else None
        self.optimizer = th.optim.Adam([each for each in self.parameters() if each.requires_grad], lr_schedule(1))

    def forward(self, steps: Inputs) -> Turns:
        """Read whole episodes, laid end to end with `first` marking where each begins."""
        starts, episode, turn = sequence_positions(steps["first"])
        goals = trimmed(steps["goal"][starts])
        aliases = self.words.aliases(goals)
        goal_states = self.goal_encoder(aliases.gather(1, goals), self.words)[0]
        inputs, text, text_states = self._read_turns(steps, goal_states[episode], aliases[episode])
        padded = inputs.new_zeros((len(starts), int(turn.max()) + 1, inputs.shape[1])).index_put(
            (episode, turn), inputs
        )
        past = self.history(padded)[0]
        visible = th.arange(past.shape[1], device=turn.device) <= turn.unsqueeze(1)
        return Turns(past[episode, turn], past[episode], visible, text, text_states, aliases[episode])

    @th.no_grad()
    def predict(
        self,
        observation: Any,
        state: State | None = None,
        episode_start: NDArray[Any] | None = None,
        deterministic: bool = False,
    ) -> tuple[NDArray[Any], State]:
        """`state` holds the LSTM's memory, the goal's encoding, the latest history states and the turn."""
        observations, is_batch = as_batch(observation)
        steps = {key: th.as_tensor(part, device=self.device) for key, part in observations.items()}
        count, width = len(steps["text"]), self.memory
        if state is None:
            shapes = (2 * width,), (width,), (_ATTENDED_TURNS, width), ()
            state = tuple(np.zeros((count, *shape), np.float32) for shape in shapes)
        hidden, goal_states, past, turn = (th.tensor(part, device=self.device) for part in state)
        if episode_start is not None:
            for part in (hidden, turn):
                part[th.as_tensor(np.asarray(episode_start, np.bool_).reshape(count))] = 0

        goals, fresh = trimmed(steps["goal"]), turn == 0
        aliases = self.words.aliases(goals)
        if fresh.any():
            goal_states[fresh] = self.goal_encoder(aliases.gather(1, goals)[fresh], self.words)[0]
        inputs, text, text_states = self._read_turns(steps, goal_states, aliases)
        _, after = self.history(inputs.unsqueeze(1), tuple(part.contiguous() for part in hidden[None].chunk(2, 2)))
        past, turn = th.cat([after[0][0].unsqueeze(1), past[:, :-1]], 1), turn + 1
        visible = th.arange(_ATTENDED_TURNS, device=self.device) < turn.unsqueeze(1)
        turns = Turns(past[:, 0], past, visible, text, text_states, aliases)
        actions = self.decoder.choose(turns, steps, self.words, deterministic).cpu().numpy()
        state = tuple(part.cpu().numpy() for part in (th.cat(after, 2)[0], goal_states, past, turn))
        return actions if is_batch else actions[0], state

    def _predict(self, observation: Any, deterministic: bool = False) -> th.Tensor:
        raise NotImplementedError("This policy needs its history: call predict, and pass its state back in.")

    def _read_turns(self, steps: Inputs, goal_states: th.Tensor, aliases: th.Tensor) -> tuple[th.Tensor, ...]:
        text = trimmed(steps["text"])
        summaries, text_states = self.text_encoder(aliases.gather(1, text), self.words)
        return th.cat([goal_states, summaries], 1), text, text_states
