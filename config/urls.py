from django.contrib import admin
from django.urls import include, path

from cohorts.sign_in.passwords import ask_for_reset
from config.health import healthz

urlpatterns = [
    path(
        "admin/password-reset/", ask_for_reset, name="admin_password_reset"
    ),  # the sign-in page's name for it
    path("admin/", admin.site.urls),
    path("healthz", healthz, name="healthz"),
    path("", include("reports.urls")),
    path("", include("surveys.portal.urls")),
]
