"""Scores of agents, and the references that frame them."""

from .players import Player, PlayerScores, evaluate_player
from .reference_play import references
from .scoring import arguments_for, evaluate, imitation_scores, split_played
from .tour import Agent
from .watching import Episode, watch

__all__ = [
    "Agent",
    "Episode",
    "Player",
    "PlayerScores",
    "arguments_for",
    "evaluate",
    "evaluate_player",
    "imitation_scores",
    "references",
    "split_played",
    "watch",
]
