"""A finished experiment by synthetic people, as the analysis takes it, without a database."""

import random
from statistics import fmean

import pandas as pd

from reports.experiment.sample import Sample
from surveys.experiments.measures import review_measures
from surveys.experiments.planted import CORE_ITEMS, SUPERVISOR_ITEMS, SyntheticPerson
from surveys.experiments.task import write_script


def synthetic_sample(design, planted, people, seed):
    rows, cells, orders = [], design.cells, design.orders
    for number in range(people):
        person = SyntheticPerson(design, planted, random.Random(f"{seed}:{number}"))
        for block, cell in enumerate(orders[number % len(orders)], 1):
            ratings = person.ratings(cells[cell])
            measures = person.body(ratings) if number < 20 else {}
            if design.task == "supervision":
                review = person.review(write_script(design, cells[cell], f"{seed}:{number}", block), ratings)
                measures |= review_measures(review, person.trust(review.script.agents, review))
            rows.append(
                {"participant": f"P{number}", "block": block, "cell": cell + 1, **cells[cell], **ratings}
                | {"supervisor": fmean(ratings[item] for item in SUPERVISOR_ITEMS)}
                | {f"task_{key}": value for key, value in measures.items()}
            )
    ranges = dict.fromkeys((*CORE_ITEMS, *SUPERVISOR_ITEMS), (0, 100))
    return Sample(design, pd.DataFrame(rows), ranges, ["supervisor"], ["task_hrv_rmssd", "task_pupil_mm"])
