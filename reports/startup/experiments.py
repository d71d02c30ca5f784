from cohorts import hooks, jobs
from cohorts.access import Ability
from reports.experiment import stored

jobs.register(
    jobs.JobKind(stored.JOB, "Experiment report", "reports.experiment.report.run_job", Ability.DATA)
)
hooks.erasers.append(stored.forget)
