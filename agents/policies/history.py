"""The policy that `Cloning` trains: the history encoder, with retrieval or generation on top."""

from typing import Annotated

import torch as th
from gymnasium import spaces
from stable_baselines3.common.type_aliases import Schedule
from torch import nn

from tw_envs import ChoiceSpace, WordSpace
from tw_envs.common.checks import Between, UsageError, checked

from ..nn.encoders.history import EncoderKind, SentenceEncoder, Turns, Words
from ..nn.heads.generation import Generation
from ..nn.heads.retrieval import Retrieval
from ..nn.memory.history import History
from ..nn.shapes import Steps, only_where
from ..nn.sizes import Width
from ..nn.tokens import token_ids
from .base import TextPolicy


class HistoryPolicy(TextPolicy):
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
        super().__init__(observation_space, action_space)
        self.memory, dim = width, vector_dim
        self.words = Words(self.vocabulary, dim, frozen_vectors, anonymous, contextual)
        self.goal_encoder, self.text_encoder = (SentenceEncoder(encoder, dim, width) for _ in range(2))
        self.history = History(width)
        self.memories = (self.history,)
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

    def forward(self, inputs: Steps) -> tuple[Turns, Steps]:
        """Reads whole episodes, or in acting one turn of each, and then also gives the state that it leaves."""
        self.require_state(inputs)
        goal, text = token_ids(inputs["goal"]), token_ids(inputs["text"])
        aliases = self.words.aliases(goal)
        goals = {"goal": aliases.gather(1, goal)}

        def read_goal(goals: Steps) -> Steps:
            return {"goal_summary": self.goal_encoder(goals["goal"], self.words)[0]}

        if "grid" in inputs:
            summaries = read_goal({"goal": goals["goal"][inputs["grid"][:, 0]]})["goal_summary"]
            read = {"goal_summary": summaries[inputs["cell"] // inputs["grid"].shape[1]]}
        else:
            read = only_where(inputs["turn"] == 0, read_goal, goals, {"goal_summary": inputs["goal_summary"]})
        summary, text_states = self.text_encoder(aliases.gather(1, text), self.words, with_states=True)
        shared, past, visible, state = self.history.with_past(th.cat([read["goal_summary"], summary], 1), inputs)
        return Turns(shared, past, visible, text, text_states, aliases), {**state, **read}

    def act(self, inputs: Steps, deterministic: bool = False) -> Steps:
        """The `score` is the action's log-probability."""
        turns, state = self(inputs)
        return {**self.decoder.choose(turns, inputs, self.words, deterministic), **state}

    def imitation_losses(self, steps: Steps) -> Steps:
        """For each demonstrated step."""
        turns = self(steps)[0]
        losses = {"likelihood_loss": -self.decoder.log_prob(turns, steps, self.words)}  # equations 1 and 2
        if self.feature_head is not None:  # equation 3
            losses["feature_expectation_loss"] = (self.feature_head(turns.shared) - steps["mu"]).square().mean(1)
        return losses

    def extract_features(self, obs: object, features_extractor: object = None) -> th.Tensor:
        raise NotImplementedError("This policy encodes whole histories: call it on episodes, or use predict's state.")
