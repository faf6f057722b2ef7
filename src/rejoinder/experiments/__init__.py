"""Training, evaluation, studies, reports and benchmarks."""
