"""The run folder: settings, checkpoints, weights and metrics."""
