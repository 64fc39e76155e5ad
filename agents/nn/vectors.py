"""Frozen word vectors, from the user's file or from a Hugging Face model."""

import os
import re
import warnings
from collections.abc import Collection
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch as th
from numpy.typing import NDArray

from tw_envs import Vocabulary
from tw_envs.common.checks import FilePath, UsageError, checked, refusal
from tw_envs.common.extras import require

from .sizes import Width

Vectors = NDArray[np.float32]
_MODEL_NAME = re.compile(r"[\w.-]+/[\w.-]+")
_FILE_ENDINGS = (".txt", ".vec", ".csv", ".tsv", ".bin", ".gz", ".zip")
_SPECIAL_TOKENS = 3


@checked
def word_vectors(source: FilePath | None, vocabulary: Vocabulary, dim: Width | None = None) -> Vectors:
    """A vector for each token of a vocabulary. Words that the source lacks get fixed random ones, with a warning.

    :param source: A GloVe or word2vec text file, or a Hugging Face model's name or folder. None gives random vectors.
    :param vocabulary: A game's, as in `env.unwrapped.vocabulary`.
    :param dim: Cut the vectors to this many principal components, or pad them, and scale them to unit variance.
    """
    words = vocabulary.words[_SPECIAL_TOKENS:]
    if source is None:
        return _random(len(vocabulary), dim or 64)
    source, path = os.fspath(source), Path(source).expanduser()
    is_model = path.is_dir() or (
        not path.exists() and _MODEL_NAME.fullmatch(source) and not source.lower().endswith(_FILE_ENDINGS)
    )
    found = _from_model(source, words) if is_model else read_vector_file(path, set(words))
    if not found:
        raise UsageError(f"{source} has none of the game's words, such as {', '.join(words[-3:])}: is it in English?")
    if missing := [word for word in words if word not in found]:
        shown = ", ".join(missing[:20]) + (", ..." if len(missing) > 20 else "")
        warnings.warn(
            f"{source} lacks {len(missing)} of {len(words)} words, which get random vectors: {shown}", stacklevel=2
        )
    known = np.array(list(found.values()), np.float32)
    vectors = known.mean(0) + _random(len(vocabulary), known.shape[1]) * known.std()
    vectors[[vocabulary.ids[word] for word in found]] = known
    return vectors if dim is None else _resized(vectors, dim)


class FrozenEmbedding(th.nn.Embedding):
    """Fetches its vectors on first use, unless it was loaded with them: a saved model then needs no source."""

    def __init__(self, source: FilePath, vocabulary: Vocabulary, dim: int) -> None:
        super().__init__(len(vocabulary), dim, _weight=th.zeros(len(vocabulary), dim), _freeze=True)
        self.source, self._vocabulary, self.is_filled = source, vocabulary, False

    def forward(self, input: th.Tensor) -> th.Tensor:
        if not self.is_filled:
            self._fetch()
        return super().forward(input)

    @th.compiler.disable
    def _fetch(self) -> None:
        self.weight.copy_(th.as_tensor(word_vectors(self.source, self._vocabulary, self.embedding_dim)))
        self.is_filled = True

    def _load_from_state_dict(self, *args: Any, **kwargs: Any) -> None:
        super()._load_from_state_dict(*args, **kwargs)
        self.is_filled = bool(self.weight.any())


def read_vector_file(path: Path, wanted: Collection[str]) -> dict[str, list[float]]:
    """Lines of a word and its numbers, after word2vec's optional header. A lower-case entry wins over others."""
    found: dict[str, list[float]] = {}
    dim = 0
    # Real files have a few words that are not UTF-8, and no word of ours can match one.
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for line_number, line in enumerate(file, 1):
            start = line.split(None, 1)
            # Files have millions of words, so the others' lines are only counted.
            if not start or (dim and start[0].lower() not in wanted and _count_gaps(line) == dim):
                continue
            fields = [field for field in line.rstrip("\n").replace("\t", " ").split(" ") if field]
            if not dim and len(fields) == 2 and all(map(str.isdigit, fields)):
                dim = int(fields[1])
                continue
            if not dim and ("\0" in line or not _is_number(fields[-1])) and {"\0", "\ufffd"} & set(line):
                raise UsageError(f"{path} is not UTF-8 text: unpack it, or save it as UTF-8 text.")
            dim = dim or len(fields) - 1
            word, numbers = " ".join(fields[:-dim]), fields[-dim:]  # some of GloVe's words hold spaces
            if not dim or not word or (len(fields) > dim + 1 and _is_number(fields[-dim - 1])):
                expected = f"{dim} numbers" if dim else "its numbers, with spaces between them,"
                raise UsageError(
                    f"{path}, line {line_number}: a word and {expected} belong here, "
                    f"but {len(fields) - 1} follow its first field."
                )
            if word.lower() in wanted and (word.islower() or word.lower() not in found):
                if wrong := [number for number in numbers if not _is_number(number)]:
                    raise UsageError(f"{path}, line {line_number}: {wrong[0]!r} is no number, such as -0.25.")
                found[word.lower()] = [float(number) for number in numbers]
    return found


def _count_gaps(line: str) -> int:
    line = line.rstrip()
    return line.count(" ") + line.count("\t")


def _is_number(text: str) -> bool:
    try:
        return bool(np.isfinite(float(text)))
    except ValueError:
        return False


@cache
def pretrained(name: str) -> tuple[Any, Any]:
    """A Hugging Face model's tokenizer, and the model."""
    transformers = require("transformers", "vectors")
    try:
        with th.random.fork_rng(devices=[]):  # building a model draws weights, and only a process's first run would
            return (
                transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False),
                transformers.AutoModel.from_pretrained(name, trust_remote_code=False).float().eval(),
            )
    except (OSError, ValueError) as error:
        cause = str(error).strip().splitlines()[0]
        raise refusal("vectors", name, f"name a Hugging Face model that can be loaded ({cause})") from error


def _from_model(name: str, words: tuple[str, ...]) -> dict[str, list[float]]:
    """Each word's vector is the mean of its word pieces' input embeddings."""
    tokenizer, model = pretrained(name)
    table = model.get_input_embeddings().weight
    pieces = tokenizer(list(words), add_special_tokens=False)["input_ids"]
    return {word: table[ids].mean(0).tolist() for word, ids in zip(words, pieces, strict=True) if ids}


def _random(rows: int, dim: int) -> Vectors:
    return np.random.RandomState(0).standard_normal((rows, dim)).astype(np.float32)


def _resized(vectors: Vectors, dim: int) -> Vectors:
    centred = vectors - vectors.mean(0)
    if centred.shape[1] > dim:
        centred = centred @ np.linalg.svd(centred, full_matrices=False)[2][:dim].T
    return np.pad(centred / centred.std(), ((0, 0), (0, dim - centred.shape[1]))).astype(np.float32)
