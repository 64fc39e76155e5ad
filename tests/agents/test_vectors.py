import numpy as np
import pytest
from playing import CHOICE, make

import tw_agents
from tw_agents.cli import main
from tw_envs import Vocabulary

VOCABULARY = Vocabulary(["key", "chest"])
GLOVE = "the 0 0\nkey 1 -2.5\nchest 3e-1 4\n"


def load(tmp_path, text, vocabulary=VOCABULARY):
    (tmp_path / "vectors.txt").write_bytes(text.encode())
    return tw_agents.word_vectors(tmp_path / "vectors.txt", vocabulary)


@pytest.mark.parametrize(
    "text",
    [
        GLOVE,
        "3 2\n" + GLOVE.replace("\n", " \n"),
        "\ufeff3 2\r\n\r\n" + GLOVE.replace("\n", "\r\n") + "\r\n",
        GLOVE.replace(" ", "\t").upper().rstrip(),
        "Key 7 7\n" + GLOVE + "KEY 8 8\n. . . 5 5\n",
    ],
)
def test_files_as_users_have_them(tmp_path, text):
    np.testing.assert_allclose(load(tmp_path, text)[3:], [[1, -2.5], [0.3, 4]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (GLOVE + "\nshelf 1\n", "line 5: a word and 2 numbers"),
        (GLOVE + "shelf 1 2 3\n", "line 4: a word and 2 numbers"),
        ("9 3\n" + GLOVE, "line 2: a word and 3 numbers"),
        (GLOVE.replace("-2.5", "-2,5"), "line 2: '-2,5' is no number"),
        (GLOVE.replace(" ", ","), "line 1: .* with spaces between them"),
        ("", "none of the game's words"),
    ],
)
def test_a_bad_line_is_named(tmp_path, text, message):
    with pytest.raises(ValueError, match=message):
        load(tmp_path, text)


def test_missing_words_are_reported(tmp_path):
    with pytest.warns(UserWarning, match="lacks 1 of 3 words.*shelf"):
        assert np.isfinite(load(tmp_path, GLOVE, Vocabulary(["key", "chest", "shelf"]))).all()


def test_vectors_of_a_hugging_face_model_put_colours_together():
    vocabulary = Vocabulary(["red", "blue", "unlock", "shampoo"])
    red, blue, unlock, _ = tw_agents.word_vectors("sentence-transformers/all-MiniLM-L6-v2", vocabulary)[3:]
    assert np.linalg.norm(red - blue) < np.linalg.norm(red - unlock)


def test_a_run_keeps_its_frozen_vectors_and_loads_without_their_source(tmp_path):
    vocabulary, file = make(CHOICE).vocabulary, tmp_path / "vectors.txt"
    file.write_text("".join(f"{word} {index % 7} {index % 5}\n" for index, word in enumerate(vocabulary.words)))
    options = ["--set", f"options.vectors={file}", "--set", "validation.games=2", "--set", "validations=1"]
    main(["train", CHOICE, "--games", "10", "--steps", "200", "--out", str(tmp_path / "run"), *options])
    expected = tw_agents.word_vectors(file, vocabulary, 24)
    file.unlink()
    np.testing.assert_array_equal(tw_agents.load(tmp_path / "run").policy.words.vectors.weight, expected)
