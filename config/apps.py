import gc
from importlib import import_module

from django.apps import AppConfig


class InstallationConfig(AppConfig):
    name = "config"
    verbose_name = "Installation"

    def ready(self) -> None:
        import_module("config.celery")
        # By default Python looks for cycles after every 700 new objects, which slows imports and pages.
        gc.set_threshold(20_000)
