"""Makes our admin site the one that `admin.site` names."""

from django.contrib.admin import apps


class CohortwellAdminConfig(apps.AdminConfig):
    default_site = "config.admin_site.CohortwellAdminSite"
