"""A Django project that holds the bare view, django-survey-and-report and django-import-export."""
