from cohorts.discovery import CohortwellApp


class InstrumentsConfig(CohortwellApp):
    name = "instruments"
    default = True
