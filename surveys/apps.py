from cohorts.discovery import CohortwellApp


class SurveysConfig(CohortwellApp):
    name = "surveys"
    default = True
