from cohorts.models.audit import AuditEvent
from cohorts.models.consent import ConsentEvent, ConsentVersion, Signature
from cohorts.models.jobs import Job
from cohorts.models.participants import Contact, Participant
from cohorts.models.studies import Attribute, Cohort, Privacy, Study
from cohorts.models.teams import Invitation, Membership, Role, User

__all__ = [
    "Attribute",
    "AuditEvent",
    "Cohort",
    "ConsentEvent",
    "ConsentVersion",
    "Contact",
    "Invitation",
    "Job",
    "Membership",
    "Participant",
    "Privacy",
    "Role",
    "Signature",
    "Study",
    "User",
]
