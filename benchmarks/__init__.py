"""`python -m benchmarks` measures Cohortwell beside its peers. docs/performance.md gives the method."""
