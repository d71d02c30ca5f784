"""The demo's experiment: preregistered, then run by 80 synthetic people, with its report on the way."""

from cohorts.models import Study
from reports.experiment.stored import request_report
from surveys.experiments.design import Design
from surveys.experiments.plan import Plan, suggested_hypotheses
from surveys.experiments.preregistration import freeze
from surveys.experiments.protocol import asked_keys
from surveys.simulation.run import Population, simulate

PEOPLE = 80


def fill_experiment(study: Study) -> None:
    wave = study.waves.get()
    design = Design.from_document(wave.design)
    freeze(
        wave,
        Plan(
            hypotheses=suggested_hypotheses(design, asked_keys(wave)),
            target_n=PEOPLE,
            min_blocks=design.blocks,
        ),
    )
    workers = Population(values={"segment": ("technical", "analytical", "creative")})
    simulate(study, PEOPLE, seed=1, population=workers)
    request_report(wave)
