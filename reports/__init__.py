"""What came out: data sets, norms, dashboards, statistics, releases and the API."""
