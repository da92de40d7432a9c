"""The speed benchmarks. Each ratio comes from two things that take turns in one run."""
