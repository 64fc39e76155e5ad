"""Many games stepped at once."""

from .batch import Batch
from .protocol import BatchProtocol
from .vector_env import BatchVectorEnv
from .wrapped import WrappedBatch

__all__ = ["Batch", "BatchProtocol", "BatchVectorEnv", "WrappedBatch"]
