import gzip

import numpy as np
import pytest
import torch as th
from playing import CHOICE, COIN, make

import tw_agents
from tw_agents.cli import main
from tw_envs import Vocabulary

VOCABULARY = Vocabulary(["key", "chest"])
MINI_LM = "sentence-transformers/all-MiniLM-L6-v2"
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
        (GLOVE + "\nshelf 1\n", "line 5: a word and 2 numbers belong here, but 1 follow"),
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


def test_words_that_are_not_utf_8_are_passed_over_but_another_encoding_is_named(tmp_path):
    file = tmp_path / "vectors.txt"
    file.write_bytes(b"caf\xe9 1 1\n" + GLOVE.encode() + b"\xc3 2 2\n")
    np.testing.assert_allclose(tw_agents.word_vectors(file, VOCABULARY)[3:], [[1, -2.5], [0.3, 4]])
    for content in (GLOVE.encode("utf-16"), gzip.compress(GLOVE.encode(), mtime=0)):
        file.write_bytes(content)
        with pytest.raises(ValueError, match="not UTF-8 text: unpack it"):
            tw_agents.word_vectors(file, VOCABULARY)


def test_the_transformer_keeps_its_vectors_frozen_and_loads_without_their_source(tmp_path):
    env, file = make(COIN, max_steps=2), tmp_path / "vectors.txt"
    file.write_text("".join(f"{word} {index % 7} {index % 5}\n" for index, word in enumerate(env.vocabulary.words)))
    encoder = {"encoder": "qanet", "features_extractor_kwargs": {"vectors": file, "word_dim": 2, "blocks": 1}}
    tw_agents.REINFORCE("WordPolicy", env, n_episodes=1, policy_kwargs=encoder).learn(4).save(tmp_path / "model")
    expected = tw_agents.word_vectors(file, env.vocabulary, 2)
    file.unlink()
    model = tw_agents.REINFORCE.load(tmp_path / "model", env).learn(4)
    np.testing.assert_array_equal(model.policy.features_extractor.word_embedding.weight, expected)


def test_contextual_vectors_depend_on_the_sentence_alone_and_survive_saving(tmp_path):
    env, options = make(CHOICE, games=1, quest=5), {"contextual": True, "policy_kwargs": {"width": 8, "vector_dim": 6}}
    model = tw_agents.Cloning("HistoryPolicy", env, vectors=MINI_LM, **options).learn(1)
    model.save(tmp_path / "model")
    texts = ["take the red key . open the chest .", "open the red chest . take the red key ."]
    tokens = th.tensor([env.vocabulary.encode(text)[:9] for text in texts])
    first, second = model.policy.words(tokens)
    assert not th.allclose(first[2], second[2], atol=0.05)  # "red" before "key", and before "chest"
    loaded = tw_agents.Cloning.load(tmp_path / "model").policy
    alone = loaded.words(th.tensor([env.vocabulary.encode("open the chest .")]))[0]
    th.testing.assert_close(first[5:], alone, atol=1e-4, rtol=1e-4)


def test_missing_words_are_reported(tmp_path):
    with pytest.warns(UserWarning, match="lacks 1 of 3 words.*shelf"):
        assert np.isfinite(load(tmp_path, GLOVE, Vocabulary(["key", "chest", "shelf"]))).all()


def test_vectors_of_a_hugging_face_model_put_colours_together():
    vocabulary = Vocabulary(["red", "blue", "unlock", "shampoo"])
    red, blue, unlock, _ = tw_agents.word_vectors(MINI_LM, vocabulary)[3:]
    assert np.linalg.norm(red - blue) < np.linalg.norm(red - unlock)


def test_vectors_load_from_a_bfloat16_checkpoint(tmp_path):
    from transformers import AutoModel, AutoTokenizer

    AutoModel.from_pretrained(MINI_LM, num_hidden_layers=1).bfloat16().save_pretrained(tmp_path)
    AutoTokenizer.from_pretrained(MINI_LM).save_pretrained(tmp_path)
    exact = tw_agents.word_vectors(MINI_LM, VOCABULARY)
    np.testing.assert_allclose(tw_agents.word_vectors(tmp_path, VOCABULARY), exact, atol=2e-3)
    options = {"vectors": tmp_path, "contextual": True, "policy_kwargs": {"width": 8, "vector_dim": 6}}
    assert tw_agents.Cloning("HistoryPolicy", make(CHOICE, games=1, quest=5), **options).learn(1)._n_updates == 1


def test_a_strangers_run_fetches_its_model_only_if_it_is_trusted(tmp_path, monkeypatch):
    options = {"contextual": True, "batch_size": 1, "policy_kwargs": {"width": 8, "vector_dim": 6}}
    tw_agents.train(CHOICE, preset="paper", out=tmp_path, steps=1, games=1, validation={"games": 1}, options=options)
    monkeypatch.setattr("tw_agents.nn.contextual.pretrained", lambda name: pytest.fail(f"{name} was fetched"))
    with pytest.raises(ValueError, match=f"names the model '{MINI_LM}'.*trusted=True"):
        tw_agents.load(tmp_path)


def test_a_run_keeps_its_frozen_vectors_and_loads_without_their_source(tmp_path):
    vocabulary, file = make(CHOICE).vocabulary, tmp_path / "vectors.txt"
    file.write_text("".join(f"{word} {index % 7} {index % 5}\n" for index, word in enumerate(vocabulary.words)))
    options = ["--set", f"options.vectors={file}", "--set", "validation.games=2", "--set", "validations=1"]
    main(["train", CHOICE, "--games", "10", "--steps", "200", "--out", str(tmp_path / "run"), *options])
    expected = tw_agents.word_vectors(file, vocabulary, 24)
    file.unlink()
    np.testing.assert_array_equal(tw_agents.load(tmp_path / "run").policy.words.vectors.weight, expected)
