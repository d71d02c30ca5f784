"""This app's admin pages. Each module registers its own."""

from cohorts.discovery import import_submodules

import_submodules(__name__)
