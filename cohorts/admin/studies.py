from django.contrib import admin

from cohorts.admin_pages import Section
from cohorts.models import Study
from cohorts.scoped_admin import StudyScopedAdmin


@admin.register(Study)
class StudyAdmin(StudyScopedAdmin):
    section = Section.INSTALLATION
