"""TileTroop: the tuned profile on hard positions, and evolved weights on unseen boards."""

import itertools
import json
import random

import pytest

WEIGHTS = {"opponent-castle": 600, "opponent": 400, "green": 200, "mine": 20, "my-castle": 20}
UNSEEN_BOARDS = ["--set", "problem.boards=1000", "--seed", 1]

# Every way to share 8 troops among 7 tiles, as the gaps between 6 bars in a row of 14 places.
MOVES = [
    [right - left - 1 for left, right in itertools.pairwise([-1, *bars, 14])]
    for bars in itertools.combinations(range(14), 6)
]


def optimum(position):
    """The best FAB of a position, worked out apart from evoherd."""
    weights = [WEIGHTS["mine"], *(WEIGHTS[tile] for tile, _ in position)]
    return max(
        sum(map(int.__mul__, move, weights)) / (move[1:].count(0) + 1)
        for move in MOVES
        if max(move) <= 6
        or all(sent + held <= 8 for sent, (_, held) in zip(move[1:], position, strict=True))
    )


def test_the_tuned_profile_finds_the_optimum_of_99_percent_of_hard_positions(evoherd):
    draw = random.Random(1)
    positions = [
        [(draw.choice(list(WEIGHTS)), draw.randrange(3)) for _ in range(6)] for _ in range(1000)
    ]
    tables = [
        ", ".join(f'{{ tile = "{tile}", troops = {troops} }}' for tile, troops in position)
        for position in positions
    ]
    (evoherd.folder / "hard.toml").write_text(
        '[problem]\nkind = "tiletroop"\ntroops = 8\n[stop]\nevaluations = 1000\n[sweep]\n'
        'algorithm = [{ profile = "tuned" }, { profile = "published" }, { kind = "random" }]\n'
        f"problem.neighbours = [{', '.join(f'[{table}]' for table in tables)}]\n"
    )
    outcome = evoherd.json("run", "hard.toml")

    optima = [optimum(position) for position in positions] * 3
    found = [
        run["best"]["fitness"] == pytest.approx(best)
        for run, best in zip(outcome["runs"], optima, strict=True)
    ]
    assert found == [run["solved_at"] is not None for run in outcome["runs"]]
    tuned, published, blind = (sum(found[start : start + 1000]) for start in (0, 1000, 2000))
    print(f"optima of 1,000: tuned {tuned}, published {published}, random search {blind}")
    assert tuned >= 990
    verdicts = [each["comparison"]["verdict"] for each in outcome["overall"]]
    assert verdicts == ["leader", "worse than the leader", "worse than the leader"]


def test_equal_weights_score_half_and_most_games_end_in_a_win(evoherd):
    score = evoherd.json("eval", "tiletroop-match", json.dumps(WEIGHTS), *UNSEEN_BOARDS)
    games = score["details"]
    print(games)
    assert score["fitness"] == 0.5
    assert games["wins"] == games["losses"] > 750


def test_evolved_weights_beat_the_published_ones_on_boards_that_they_never_saw(evoherd):
    best = evoherd.json("run", "tiletroop-match")["runs"][0]["best"]
    score = evoherd.json("eval", "tiletroop-match", json.dumps(best["genome"]), *UNSEEN_BOARDS)
    print(best, score)
    low, high = score["details"]["interval"]
    assert 0.5 < low < score["fitness"] < high
    # The champion's own figure comes from fresh boards too, so it is not flattered.
    assert best["fitness"] == pytest.approx(score["fitness"], abs=high - low)
