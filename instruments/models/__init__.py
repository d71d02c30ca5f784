from instruments.models.norms import NormSet
from instruments.models.versions import Instrument, InstrumentVersion

__all__ = ["Instrument", "InstrumentVersion", "NormSet"]
