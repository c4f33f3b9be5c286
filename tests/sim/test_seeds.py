"""A sample of the random worlds. `make soak` plays many more."""

import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from tests.sim import soak
from tests.sim.seeds import play
from tests.sim.witness import Broken

_REPLAY = (
    "from tests.sim.seeds import play; print([play(n).fingerprint for n in range(39, -1, -1)])"
)


def test_300_worlds_keep_every_promise_and_meet_each_common_fault():
    counts = Counter()
    for seed in range(300):
        try:
            counts += play(seed).counts
        except Exception as error:
            error.add_note(f"Its story: python -m tests.sim.soak --seed {seed}")
            raise
    for kind, least in (("fault", 18), ("check", 15), ("action", 17)):
        assert sum(name.startswith(kind) and n >= 3 for name, n in counts.items()) >= least, counts


@pytest.mark.parametrize("hash_seed", ["1", "2"])
def test_a_seed_replays_frame_for_frame_in_another_process_and_order(hash_seed):
    replayed = subprocess.run(
        [sys.executable, "-c", _REPLAY],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"PYTHONHASHSEED": hash_seed},
        capture_output=True,
        check=True,
        text=True,
    )
    assert replayed.stdout.strip() == str([play(n).fingerprint for n in range(40)][::-1])


def test_soak_names_a_failing_seed_and_exits_with_1(monkeypatch, capsys):
    def unlucky(seed):
        if seed == 13:
            raise Broken("one run", "it ran twice")
        return play(seed)

    monkeypatch.setattr(soak, "play", unlucky)
    assert soak.main(["2", "--start", "11", "--jobs", "1"]) == 0
    assert soak.main(["2", "--start", "13", "--jobs", "1"]) == 1
    assert "seed 13 FAILS" in capsys.readouterr().out


def test_soak_tells_the_story_of_a_seed(capsys):
    assert soak.main(["--seed", "3"]) == 0
    assert "A -> Hello" in capsys.readouterr().out
