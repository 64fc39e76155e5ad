"""Learners, on SB3's base classes."""
