"""What the benchmarks run inside a process that has set up Cohortwell, through `Site.call`."""
