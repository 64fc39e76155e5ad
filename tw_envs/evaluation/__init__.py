"""Scores of agents, and the references that frame them."""

from .players import Player, PlayerScores, evaluate_player
from .reference_play import references
from .scoring import arguments_for, evaluate, imitation_scores
from .tour import Agent

__all__ = [
    "Agent",
    "Player",
    "PlayerScores",
    "arguments_for",
    "evaluate",
    "evaluate_player",
    "imitation_scores",
    "references",
]
