from cohorts import jobs
from cohorts.access import Ability

jobs.register(
    jobs.JobKind("simulation", "Simulate participants", "surveys.simulation.job.run", Ability.DESIGN)
)
