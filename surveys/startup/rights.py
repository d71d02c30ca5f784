from cohorts import hooks, jobs
from cohorts.access import Ability
from cohorts.email_requests import forget_expired_requests
from surveys import notices, personal_data
from surveys.mail.outbox import link_makers

hooks.erasers.append(personal_data.forget_address)
hooks.email_changing.append(personal_data.leave_address)
hooks.personal_data.append(personal_data.sections)
hooks.consent_published.append(notices.announce_amendment)
hooks.tidiers.append(forget_expired_requests)
link_makers[notices.CONFIRMATION] = notices.confirmation_link
jobs.register(
    jobs.JobKind(
        notices.AMENDMENT, "Notice of a minor amendment", "surveys.notices.mail_amendment", Ability.PROGRESS
    )
)
