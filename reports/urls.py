"""The routes that analysts' tools use."""

from django.urls import include, path, re_path

from reports.redcap.views import redcap_api

urlpatterns = [
    path("api/", include("reports.api.urls")),
    re_path(r"^redcap/api/?$", redcap_api),  # a redirect to the slash would lose the POST
]
