"""The jobs behind norms, the dashboard and analyses."""

from cohorts import jobs
from cohorts.access import Ability

jobs.register(jobs.JobKind("norms", "Norms", "reports.norms.run_job", Ability.DATA))
jobs.register(
    jobs.JobKind("dashboard", "Dashboard figures", "reports.dashboard.summary.run_job", Ability.PROGRESS)
)
