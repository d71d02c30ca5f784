from importlib import import_module

from surveys.models.links import AccessLink
from surveys.models.mail import Heartbeat, MailText, Message
from surveys.models.responses import Response, ResponseRevision
from surveys.models.waves import Assignment, Wave, WaveInstrument

__all__ = [
    "AccessLink",
    "Assignment",
    "Heartbeat",
    "MailText",
    "Message",
    "Response",
    "ResponseRevision",
    "Wave",
    "WaveInstrument",
]

import_module("surveys.models.experiments")
