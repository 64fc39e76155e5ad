"""Our encoder. It reads the text only around the words that an action can use."""

import numpy as np
import torch as th
from gymnasium import spaces
from numpy.typing import NDArray
from torch import nn
from torch.nn import functional as F

from tw_envs.common.checks import checked

from ..reading import (
    NAME_GROUPS,
    Encoder,
    Inputs,
    Mentions,
    Reading,
    membership,
    segment_max,
    shared_rows,
    token_ids,
    vocabulary_of,
)
from ..sizes import Width
from ..trail import PLACE_CHANNELS, trail_words
from .layout import REACH, Layout, Surveyor
from .matching import ChoiceFeatures


class TextExtractor(Encoder):
    """The encoder of the `fast` presets, and a features extractor for any SB3 policy.

    Match feature: each name carries a flag that tells whether it occurs in the goal.
    Name invariance: all modifiers share one vector, and so do all made-up names. Household nouns share one
    too, plus a part of their own that starts at zero, so a noun that training never showed reads as any noun.

    In a game of choices it adds what `MatchingExtractor` finds, with a score for each action, so that a stock policy
    can tell the candidates apart. Our own policies leave that to their heads.

    :param observation_space: That of a tw-envs game.
    :param embedding_dim: The size of a word's vector.
    :param mention_dim: Features for each place where a word that an action can use stands.
    :param candidates: False leaves the candidates unread, to fit the weights of a stock policy from release 0.1.
    """

    shared_row: th.Tensor
    is_noun: th.Tensor

    @checked
    def __init__(
        self,
        observation_space: spaces.Space,
        embedding_dim: Width = 24,
        mention_dim: Width = 48,
        candidates: bool = True,
    ) -> None:
        vocabulary = vocabulary_of(observation_space)
        assert isinstance(observation_space, spaces.Dict)
        reads_candidates = candidates and getattr(observation_space.get("candidates"), "command_length", None)
        choices = ChoiceFeatures(observation_space) if reads_candidates else None
        super().__init__(observation_space, 3 * embedding_dim + 2 * mention_dim + (choices.size if choices else 0))
        self.mention_dim, self.choices = mention_dim, choices
        self._survey = Surveyor(vocabulary)
        self._trail_column = np.full(len(vocabulary), -1)
        self._trail_column[trail_words(vocabulary)] = np.arange(len(trail_words(vocabulary)))
        self.register_buffer("shared_row", shared_rows(vocabulary, *NAME_GROUPS), persistent=False)
        self.register_buffer("is_noun", membership(vocabulary, "noun").unsqueeze(1).float(), persistent=False)

        self.embedding = nn.Parameter(0.3 * th.randn(len(vocabulary), embedding_dim))
        self.noun_identity = nn.Parameter(th.zeros(len(vocabulary), embedding_dim))
        self.match = nn.Parameter(th.randn(embedding_dim))
        self.from_window = nn.Linear((2 * REACH + 1) * embedding_dim, mention_dim)
        self.from_goal = nn.Linear(embedding_dim, mention_dim, bias=False)
        self.from_trail = nn.Linear(PLACE_CHANNELS, mention_dim, bias=False)
        self.from_self = nn.Linear(mention_dim, mention_dim)
        self.from_sentence = nn.Linear(mention_dim, mention_dim, bias=False)

    def read(self, inputs: Inputs) -> Reading:
        layout = self._survey(*(token_ids(inputs[key].cpu().numpy()) for key in ("goal", "text")))
        batch, device = len(inputs["text"]), self.embedding.device
        bag_words, bag_starts, bag_weights, rows, tokens, previous, windows, sentence_of, sentences, sections = (
            th.as_tensor(part, device=device) for part in layout
        )

        # Rows past the vocabulary's size hold each word's vector with the match flag set.
        vectors = th.addcmul(self.embedding.index_select(0, self.shared_row), self.noun_identity, self.is_noun)
        table = th.cat([vectors, vectors + self.match])
        bags = F.embedding_bag(bag_words, table, bag_starts, mode="sum") * bag_weights
        goal_bag, bags = bags.split([batch, 2 * batch])

        features = self.from_window(table.index_select(0, windows).view(len(rows), self.from_window.in_features))
        features += self.from_goal(goal_bag).index_select(0, rows)
        if "trail" in inputs:
            features += self.from_trail(th.as_tensor(self._uses(inputs["trail"], layout), device=device))
        features = features.relu_()
        # Each mention sees the others of its sentence: a holder and what it holds can stand far apart.
        context = self.from_sentence(segment_max(features, sentences)).index_select(0, sentence_of)
        features = features + self.from_self(features).add_(context).relu_()

        choices = [self.choices(inputs)] if self.choices else []
        summary = th.cat([goal_bag, bags.view(batch, -1), segment_max(features, sections).view(batch, -1), *choices], 1)
        return Reading(summary, Mentions(rows, tokens, previous, features))

    def _uses(self, trail: th.Tensor, layout: Layout) -> NDArray[np.float32]:
        """What the trail says of each mention's word in this place. It tallies no names."""
        columns = self._trail_column[layout.tokens]
        return trail.cpu().numpy()[layout.rows, :PLACE_CHANNELS, columns] * (columns >= 0)[:, None]
