"""`python -m benchmarks` measures msglife beside its peers. docs/benchmarks.md has the method."""
