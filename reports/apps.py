from cohorts.discovery import CohortwellApp


class ReportsConfig(CohortwellApp):
    name = "reports"
    default = True
