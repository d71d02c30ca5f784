from cohorts import jobs
from cohorts.models import Study
from instruments import adoption
from reports import norms


def move_results(study: Study, twins: adoption.Twins) -> None:
    """A norm set never changes, so those in force are computed again for the study's own versions."""
    for shared, own in twins.items():
        study.analyses.filter(version=shared).update(version=own)
    if (run := norms.run_in_force(study)) and run.sets.filter(version__in=list(twins)).exists():
        jobs.enqueue(norms.JOB, study)


adoption.movers.append(move_results)
