"""Two engines that play the same worlds. They know nothing of Gymnasium or of rewards."""

from ..common.checks import one_of
from ..text.vocabulary import Vocabulary
from .interface import WorldEngine
from .native.engine import NativeEngine
from .textworld.engine import TextWorldEngine

BACKENDS = {"native": NativeEngine, "textworld": TextWorldEngine}


def make_engine(backend: str, vocabulary: Vocabulary) -> WorldEngine:
    return BACKENDS[one_of("backend", backend, BACKENDS)](vocabulary)
