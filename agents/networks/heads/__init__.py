"""Networks that turn features into scores of words or of whole commands."""

from .words import Choice, PolicyHeads, WordHead, draw, make_heads

__all__ = ["Choice", "PolicyHeads", "WordHead", "draw", "make_heads"]
