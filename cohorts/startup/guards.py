from django.apps import apps
from django.db.models.signals import post_migrate, pre_migrate

from cohorts import guards

pre_migrate.connect(guards.remove, sender=apps.get_app_config("cohorts"))
post_migrate.connect(guards.install, sender=apps.get_app_config("cohorts"))
