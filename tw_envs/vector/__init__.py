"""Many games stepped at once."""

from .vector_env import BatchVectorEnv

__all__ = ["BatchVectorEnv"]
