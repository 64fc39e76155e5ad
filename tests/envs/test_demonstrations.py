import json

import minari
import numpy as np
import pytest
from playing import BUILT_IN, CHOICE, COIN, COOKING, QAIT, assert_same, make

from tw_envs import Demonstrations, UsageError, oracle_chats
from tw_envs.cli import main
from tw_envs.wrappers import FullInfo, Strings


@pytest.mark.parametrize("env_id", BUILT_IN)
def test_recorded_episodes_play_back_to_a_win(env_id, tmp_path):
    main(["record", env_id, "--split", "valid", "--episodes", "4", "--out", str(tmp_path / "new/oracle")])
    shown, env = Demonstrations.load(tmp_path / "new/oracle"), make(env_id, split="valid")
    assert (shown.about["id"], shown.games.tolist()) == (env_id, [0, 1, 2, 3])
    for game, episode in zip(shown.games, shown, strict=True):
        observation, _ = env.reset(options={"game": game})
        for step, action in enumerate(episode["action"]):
            assert_same(observation, {key: episode[key][step] for key in observation})
            observation, reward, _, _, info = env.step(action)
            assert reward == episode["reward"][step]
        assert info["is_success"]


@pytest.mark.parametrize("env_id", BUILT_IN)
def test_minari_opens_the_export(env_id, tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    main(["record", env_id, "--split", "valid", "--episodes", "3", "--minari", "games/oracle-v0"])
    dataset, shown = minari.load_dataset("games/oracle-v0"), make(env_id, split="valid").demonstrations(3)
    for theirs, ours in zip(dataset.iterate_episodes(), shown, strict=True):
        np.testing.assert_array_equal(theirs.actions, ours["action"])
        np.testing.assert_array_equal(theirs.observations["text"][:-1], ours["text"])
    assert dataset.recover_environment().spec.id == env_id


def test_a_damaged_file_is_named_and_a_sound_one_is_not_overwritten(tmp_path, capsys):
    path = tmp_path / "oracle.npz"
    make(BUILT_IN[0]).demonstrations(2).save(path)
    with pytest.raises(SystemExit):
        main(["record", BUILT_IN[0], "--out", str(path)])
    assert "exists" in capsys.readouterr().err
    for damaged in (path.read_bytes()[:300], b"", b"go north"):
        path.write_bytes(damaged)
        with pytest.raises(ValueError, match=r"oracle\.npz is damaged"):
            Demonstrations.load(path)


def test_exports_hold_won_games_only_and_say_so(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    whole = make(CHOICE).demonstrations(8)
    won = whole.games[whole.lengths <= 4].tolist()
    notice = f"lost {8 - len(won)} of 8 games"
    with pytest.warns(UserWarning, match=notice):
        assert make(CHOICE, max_steps=4).demonstrations(8).games.tolist() == won
    with pytest.warns(UserWarning, match=notice):
        assert len(oracle_chats(CHOICE, episodes=8, max_steps=4)) == len(won)
    with pytest.warns(UserWarning, match=notice):
        main(["record", CHOICE, "--max-steps", "4", "--episodes", "8", "--minari", "quests/won-v0"])
    assert [each.infos["game"][0] for each in minari.load_dataset("quests/won-v0")] == won
    with pytest.raises(UsageError, match="lost all 2 games"):
        oracle_chats(COIN, episodes=2, level=5, max_steps=4)


@pytest.mark.parametrize(("env_id", "listed"), [(QAIT, "words"), (COOKING, "commands")])
def test_minaris_collector_records_strings_with_their_infos(env_id, listed, tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    strings = Strings(make(env_id))
    env = minari.DataCollector(FullInfo(strings), record_infos=True)
    texts = [env.reset(seed=0)[0]]
    while strings.unwrapped.playing:
        texts.append(env.step(f"<think>{'é' * 300}</think>{strings.hint()}")[0])
    with pytest.warns(UserWarning, match="is set to None"):
        (episode,) = env.create_dataset("games/strings-v0")
    assert (list(episode.observations), episode.infos["won"][-1]) == (texts, True)
    assert "inventory" in str(json.loads(episode.infos[listed][0]))
