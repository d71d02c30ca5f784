from cohorts.discovery import import_submodules

app_name = "portal"
urlpatterns = [
    pattern
    for module in import_submodules("surveys.portal")
    if module.__name__ != __name__
    for pattern in getattr(module, "urlpatterns", [])
]
