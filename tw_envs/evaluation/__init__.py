"""Scores of agents, and the references that frame them."""

from .reference_play import references
from .scoring import arguments_for, evaluate, imitation_scores

__all__ = ["arguments_for", "evaluate", "imitation_scores", "references"]
