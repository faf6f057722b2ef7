"""Scoring policies, logs and tasks."""
