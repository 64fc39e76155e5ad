"""Scores of agents, and the references that frame them."""

from .reference_play import references
from .scoring import arguments_for, evaluate, imitation_scores
from .tour import Agent

__all__ = ["Agent", "arguments_for", "evaluate", "imitation_scores", "references"]
