"""Language models as players, and their training. The libraries of the extra `llm` are imported on first use."""

from ..evaluation.replies import Fault, Reply
from . import trl
from .endpoint import EndpointPlayer
from .local import TransformersPlayer

__all__ = ["EndpointPlayer", "Fault", "Reply", "TransformersPlayer", "trl"]
