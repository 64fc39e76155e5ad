"""Scores an agent, after training and along it."""
