"""Cells that a release suppresses, beside the true minimum from an integer program.

python benchmarks/suppression.py
"""

import random
from collections import Counter
from itertools import product

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp

from reports.releases.suppression import WITHHELD, Key, suppress

K = 5
ROSTERS = 40
# How common each age band, gender and cohort is.
SHARES = ([3, 4, 2, 1], [10, 10, 1], [3, 1])


def fewest(keys: list[Key]) -> int:
    """One unknown for how many people of a kind get each look, and one for whether a look is used."""
    counts = Counter(keys)
    moves = [(key, look) for key in counts for look in product(*((cell, WITHHELD) for cell in key))]
    looks = list(dict.fromkeys(look for _, look in moves))
    of_kind = np.array([[key == kind for key, _ in moves] for kind in counts], float)
    of_look = np.array([[look == each for _, look in moves] for each in looks], float)
    used, people = np.eye(len(looks)), list(counts.values())
    room = of_look @ [counts[key] for key, _ in moves]
    result = milp(
        [look.count(WITHHELD) for _, look in moves] + [0] * len(looks),
        constraints=[
            LinearConstraint(np.hstack([of_kind, np.zeros((len(counts), len(looks)))]), people, people),
            LinearConstraint(np.hstack([of_look, -K * used]), lb=0),
            LinearConstraint(np.hstack([of_look, -room * used]), ub=0),
        ],
        integrality=1,
        bounds=Bounds(0, [np.inf] * len(moves) + [1] * len(looks)),
    )
    return round(result.fun)


def main() -> None:
    draw, pairs = random.Random(1), []
    for _ in range(ROSTERS):
        size = draw.randint(20, 200)
        keys: list[Key] = [tuple(draw.choices(range(len(w)), w)[0] for w in SHARES) for _ in range(size)]
        pairs.append((sum(key.count(WITHHELD) for key in suppress(keys, K)), fewest(keys)))
    ours, least = map(sum, zip(*pairs, strict=True))
    print(f"{ours} cells against a minimum of {least} ({ours / least - 1:+.1%})")
    print(f"At the minimum in {sum(a == b for a, b in pairs)} of {ROSTERS} rosters")
    print("Worst roster: {} against {}".format(*max(pairs, key=lambda pair: pair[0] / max(pair[1], 1))))


if __name__ == "__main__":
    main()
