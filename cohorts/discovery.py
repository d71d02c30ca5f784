"""Finds the modules that register admin pages, routes, jobs and hooks."""

import pkgutil
from importlib import import_module
from types import ModuleType

from django.apps import AppConfig


def import_submodules(package: str) -> list[ModuleType]:
    found = pkgutil.iter_modules(import_module(package).__path__)
    return [import_module(f"{package}.{module.name}") for module in found]


class CohortwellApp(AppConfig):
    default = False

    def ready(self) -> None:
        import_submodules(f"{self.name}.startup")
