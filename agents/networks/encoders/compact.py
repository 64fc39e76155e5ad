"""Our encoder. It reads the text only around the words that an action can use."""

import torch as th
from gymnasium import spaces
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
    trimmed,
    vocabulary_of,
)
from ..sizes import Width
from ..trail import PLACE_CHANNELS, trail_words
from .matching import ChoiceFeatures

_COMMAND, _DESCRIPTION, _FEEDBACK = range(3)
_REACH = 3  # tokens read on each side of a mention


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

    window: th.Tensor
    shared_row: th.Tensor
    is_noun: th.Tensor
    is_name: th.Tensor
    is_mention: th.Tensor
    is_stop: th.Tensor
    trail_column: th.Tensor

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
        any_word = th.arange(len(vocabulary)) > 2  # a user's own games mark no words, so all count
        is_stop = th.tensor([word in (".", "!", "?", "=-", "<|>", "<pad>") for word in vocabulary.words])
        trail_column = th.full((len(vocabulary),), len(trail_words(vocabulary)))
        trail_column[trail_words(vocabulary)] = th.arange(len(trail_words(vocabulary)))
        constants = {
            "window": th.arange(-_REACH, _REACH + 1),
            "shared_row": shared_rows(vocabulary, *NAME_GROUPS),
            "is_noun": membership(vocabulary, "noun").unsqueeze(1),
            "is_name": membership(vocabulary, *NAME_GROUPS) if vocabulary.groups else any_word,
            "is_mention": membership(vocabulary, "keyword", "answer", *NAME_GROUPS) if vocabulary.groups else any_word,
            "is_stop": is_stop,
            "trail_column": trail_column,
        }
        for name, constant in constants.items():
            self.register_buffer(name, constant, persistent=False)

        self.embedding = nn.Parameter(0.3 * th.randn(len(vocabulary), embedding_dim))
        self.noun_identity = nn.Parameter(th.zeros(len(vocabulary), embedding_dim))
        self.match = nn.Parameter(th.randn(embedding_dim))
        self.from_window = nn.Linear(len(self.window) * embedding_dim, mention_dim)
        self.from_goal = nn.Linear(embedding_dim, mention_dim, bias=False)
        self.from_trail = nn.Linear(PLACE_CHANNELS, mention_dim, bias=False)
        self.from_self = nn.Linear(mention_dim, mention_dim)
        self.from_sentence = nn.Linear(mention_dim, mention_dim, bias=False)

    def read(self, inputs: Inputs) -> Reading:
        goal = trimmed(inputs["goal"])
        padded = F.pad(trimmed(inputs["text"]), (_REACH, _REACH))
        batch, width = padded.shape
        sections = (padded == 2).cumsum(1)
        sections = (sections + (sections[:, -1:] == 0)).flatten()  # a text with no separator is all description
        tokens = padded.flatten()

        # Rows past the vocabulary's size hold each word's vector with the match flag set.
        vectors = self.embedding[self.shared_row] + self.noun_identity * self.is_noun
        table = th.cat([vectors, vectors + self.match])
        in_goal = th.zeros((batch, len(vectors)), dtype=th.bool, device=goal.device).scatter_(1, goal, True)
        marked = tokens + len(vectors) * (in_goal & self.is_name).gather(1, padded).flatten()

        goal_bag = F.embedding_bag(goal, table, mode="sum", padding_idx=0)
        goal_bag = goal_bag / (goal.count_nonzero(1).sqrt() / 2).clamp(min=2).unsqueeze(1)
        loose = ((tokens > 2) & (sections != _DESCRIPTION)).nonzero().squeeze(1)
        bag_of_loose = 2 * (loose // width) + (sections[loose] >= _FEEDBACK)
        sizes = th.bincount(bag_of_loose, minlength=2 * batch)
        bags = F.embedding_bag(marked[loose], table, sizes.cumsum(0) - sizes, mode="sum")
        bags = bags / sizes.clamp(min=1).sqrt().unsqueeze(1)

        at = (self.is_mention[tokens] & (sections != _COMMAND)).nonzero().squeeze(1)
        rows = at // width
        windows = table.index_select(0, marked[at.unsqueeze(1) + self.window].flatten())
        features = self.from_window(windows.view(len(at), self.from_window.in_features))
        features = features + self.from_goal(goal_bag).index_select(0, rows)
        if "trail" in inputs:
            uses = F.pad(inputs["trail"][:, :PLACE_CHANNELS, :-1], (0, 1))
            features = features + self.from_trail(uses[rows, :, self.trail_column[tokens[at]]])
        features = self._add_sentences(features.relu(), self.is_stop[tokens].cumsum(0)[at])

        sizes = th.bincount(2 * rows + (sections[at] >= _FEEDBACK), minlength=2 * batch)
        pooled = segment_max(features, sizes)
        choices = [self.choices(inputs)] if self.choices else []
        summary = th.cat([goal_bag, bags.view(batch, -1), pooled.view(batch, -1), *choices], 1)
        return Reading(summary, Mentions(rows, tokens[at], tokens[at - 1], features))

    def _add_sentences(self, features: th.Tensor, sentences: th.Tensor) -> th.Tensor:
        """Let each mention see the others of its sentence: a holder and what it holds can stand far apart."""
        _, sentence_of, sizes = sentences.unique_consecutive(return_inverse=True, return_counts=True)
        context = self.from_sentence(segment_max(features, sizes)).index_select(0, sentence_of)
        return features + (self.from_self(features) + context).relu()
