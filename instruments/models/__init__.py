from instruments.models.norms import NormRun, NormSet
from instruments.models.versions import Instrument, InstrumentVersion

__all__ = ["Instrument", "InstrumentVersion", "NormRun", "NormSet"]
