from cohorts.discovery import CohortwellApp


class CohortsConfig(CohortwellApp):
    name = "cohorts"
    default = True
