"""The policy that `Cloning` trains: the history encoder, with retrieval or generation on top."""

from typing import Annotated, Any

import numpy as np
import torch as th
from gymnasium import spaces
from numpy.typing import NDArray
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.type_aliases import Schedule
from torch import nn

from tw_envs import ChoiceSpace, WordSpace
from tw_envs.common.checks import Between, UsageError, checked

from ..buffers.episodes import Arrays
from ..networks.encoders.history import EncoderKind, SentenceEncoder, Turns, Words
from ..networks.heads.generation import Generation
from ..networks.heads.retrieval import Retrieval
from ..networks.reading import Inputs, as_tensors, sequence_positions, trimmed, vocabulary_of
from ..networks.sizes import Width
from .base import State, as_batch

_ATTENDED_TURNS = 50


class HistoryPolicy(BasePolicy):
    """It retrieves in a game of choices, and generates in a game of words. Its history reads observations only.

    :param observation_space: That of a tw-envs game.
    :param action_space: That of a tw-envs game.
    :param lr_schedule: The learning rate, by the share of training that is left.
    :param encoder: "lstm" (the paper) or "convolution".
    :param width: Units of the encoders. The decoder has twice as many.
    :param vector_dim: The size of a word's vector.
    :param anonymous: Read colours and materials by their place in the goal.
    :param product: Add the dot product of history and candidate to a candidate's score.
    :param beams: The width of the search when it generates.
    :param attention: Set by `Cloning`, as are `copy`, `frozen_vectors`, `feature_head` and `contextual`.
    :param match: Tell the scorer how many of a candidate's words the goal lacks, and how many the text lacks.
    """

    @checked
    def __init__(
        self,
        observation_space: spaces.Space,
        action_space: spaces.Space,
        lr_schedule: Schedule,
        encoder: EncoderKind = "lstm",
        width: Width = 128,
        vector_dim: Width = 256,
        anonymous: bool = False,
        product: bool = False,
        beams: Annotated[int, Between(1, 16)] = 4,
        attention: bool = False,
        copy: bool = False,
        frozen_vectors: bool = False,
        feature_head: bool = False,
        contextual: str | None = None,
        match: bool = False,
    ) -> None:
        given = {name: value for name, value in locals().items() if name not in ("self", "__class__", "lr_schedule")}
        super().__init__(observation_space, action_space)
        self._arguments = given
        self.vocabulary = vocabulary_of(observation_space)
        self.memory, dim = width, vector_dim
        self.words = Words(self.vocabulary, dim, frozen_vectors, anonymous, contextual)
        self.goal_encoder, self.text_encoder = (SentenceEncoder(encoder, dim, width) for _ in range(2))
        self.history = nn.LSTM(2 * width, width, batch_first=True)
        self.decoder: Retrieval | Generation
        if isinstance(action_space, WordSpace) and not match:
            self.decoder = Generation(action_space, self.vocabulary, dim, width, attention, copy, beams)
        elif isinstance(action_space, ChoiceSpace) and not copy:
            self.decoder = Retrieval(action_space, encoder, dim, width, attention, product, match)
        else:
            raise UsageError(
                f"{action_space} does not suit these options: use a tw-envs game, with `copy` only where commands are "
                "written, and `match` only where they are chosen."
            )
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
        observation: NDArray[np.generic] | Arrays,
        state: State | None = None,
        episode_start: NDArray[np.bool_] | None = None,
        deterministic: bool = False,
    ) -> tuple[NDArray[np.int64], State]:
        """`state` holds the LSTM's memory, the goal's encoding, the latest history states and the turn."""
        observations, is_batch = as_batch(observation)
        steps = as_tensors(observations, self.device)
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

    def extract_features(self, obs: object, features_extractor: object = None) -> th.Tensor:
        raise NotImplementedError("This policy encodes whole histories: call it on episodes, or use predict's state.")

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return {**self._arguments, "lr_schedule": self._dummy_schedule}

    def _read_turns(self, steps: Inputs, goal_states: th.Tensor, aliases: th.Tensor) -> tuple[th.Tensor, ...]:
        text = trimmed(steps["text"])
        summaries, text_states = self.text_encoder(aliases.gather(1, text), self.words)
        return th.cat([goal_states, summaries], 1), text, text_states
