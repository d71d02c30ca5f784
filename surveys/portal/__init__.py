"""The participants' pages. Each module with `urlpatterns` adds its routes to the `portal` namespace."""
