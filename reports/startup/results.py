"""The jobs behind norms, the dashboard and analyses."""

from cohorts import hooks, jobs
from cohorts.access import Ability
from reports import norms
from reports.analyses import stored
from reports.dashboard import summary

jobs.register(jobs.JobKind(norms.JOB, "Norms", "reports.norms.run_job", Ability.DATA))
jobs.register(jobs.JobKind(summary.JOB, "Dashboard", "reports.dashboard.summary.run_job", Ability.PROGRESS))
jobs.register(jobs.JobKind(stored.JOB, "Analysis", "reports.analyses.stored.run_job", Ability.DATA))
hooks.erasers.append(stored.forget)
hooks.tidiers.append(stored.drop_unused_uploads)
