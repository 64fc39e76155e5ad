"""Frozen word vectors, from the user's file or from a Hugging Face model."""

import os
import re
import warnings
from collections.abc import Collection
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tw_envs import Vocabulary
from tw_envs.common.extras import require

Vectors = NDArray[np.float32]
_MODEL_NAME = re.compile(r"[\w.-]+/[\w.-]+")
_FILE_ENDINGS = (".txt", ".vec", ".csv", ".tsv", ".bin", ".gz", ".zip")
_SPECIAL_TOKENS = 3


def word_vectors(source: str | os.PathLike[str] | None, vocabulary: Vocabulary, dim: int | None = None) -> Vectors:
    """A row for each token. `source` is a GloVe or word2vec text file, a model's name or folder, or None.

    None gives fixed random vectors, and so does any word that the source lacks. With `dim`, the vectors are
    cut to their principal components or padded, and scaled to unit variance.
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
        raise ValueError(f"{source} has none of the game's words, such as {', '.join(words[-3:])}: is it in English?")
    if missing := [word for word in words if word not in found]:
        shown = ", ".join(missing[:20]) + (", ..." if len(missing) > 20 else "")
        warnings.warn(
            f"{source} lacks {len(missing)} of {len(words)} words, which get random vectors: {shown}", stacklevel=2
        )
    known = np.array(list(found.values()), np.float32)
    vectors = known.mean(0) + _random(len(vocabulary), known.shape[1]) * known.std()
    vectors[[vocabulary.ids[word] for word in found]] = known
    return vectors if dim is None else _resized(vectors, dim)


def read_vector_file(path: Path, wanted: Collection[str]) -> dict[str, list[float]]:
    """Lines of a word and its numbers, after word2vec's optional header. A lower-case entry wins over others."""
    found: dict[str, list[float]] = {}
    dim = 0
    try:
        with path.open(encoding="utf-8-sig") as file:
            for line_number, line in enumerate(file, 1):
                fields = [field for field in line.rstrip("\n").replace("\t", " ").split(" ") if field]
                if not fields:
                    continue
                if not dim and len(fields) == 2 and all(map(str.isdigit, fields)):
                    dim = int(fields[1])
                    continue
                dim = dim or len(fields) - 1
                word, numbers = " ".join(fields[:-dim]), fields[-dim:]  # some of GloVe's words hold spaces
                if not dim or not word or (len(fields) > dim + 1 and _is_number(fields[-dim - 1])):
                    expected = f"{dim} numbers" if dim else "its numbers, with spaces between them,"
                    raise ValueError(
                        f"{path}, line {line_number}: a word and {expected} belong here, not {len(fields)} fields."
                    )
                if word.lower() in wanted and (word.islower() or word.lower() not in found):
                    if wrong := [number for number in numbers if not _is_number(number)]:
                        raise ValueError(f"{path}, line {line_number}: {wrong[0]!r} is no number, such as -0.25.")
                    found[word.lower()] = [float(number) for number in numbers]
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} is not UTF-8 text ({error.reason}): unpack it, or save it as UTF-8 text.") from error
    return found


def _is_number(text: str) -> bool:
    try:
        return bool(np.isfinite(float(text)))
    except ValueError:
        return False


@cache
def _from_model(name: str, words: tuple[str, ...]) -> dict[str, list[float]]:
    """Each word's vector is the mean of its word pieces' input embeddings."""
    transformers = require("transformers", "vectors")
    tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    table = transformers.AutoModel.from_pretrained(name, trust_remote_code=False).get_input_embeddings().weight
    pieces = tokenizer(list(words), add_special_tokens=False)["input_ids"]
    return {word: table[ids].mean(0).tolist() for word, ids in zip(words, pieces, strict=True) if ids}


def _random(rows: int, dim: int) -> Vectors:
    return np.random.RandomState(0).standard_normal((rows, dim)).astype(np.float32)


def _resized(vectors: Vectors, dim: int) -> Vectors:
    centred = vectors - vectors.mean(0)
    if centred.shape[1] > dim:
        centred = centred @ np.linalg.svd(centred, full_matrices=False)[2][:dim].T
    return np.pad(centred / centred.std(), ((0, 0), (0, dim - centred.shape[1]))).astype(np.float32)
