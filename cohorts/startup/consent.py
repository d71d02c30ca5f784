from cohorts import guards, hooks
from cohorts.models import ConsentVersion
from cohorts.rate_limits import forget_old_attempts
from cohorts.wiping import wipe

guards.register(guards.Guard(ConsentVersion, when="OLD.published_at IS NOT NULL"))
hooks.tidiers += [forget_old_attempts, wipe]
