"""The routes that analysts' tools use."""

from django.urls import include, path

urlpatterns = [path("api/", include("reports.api.urls"))]
