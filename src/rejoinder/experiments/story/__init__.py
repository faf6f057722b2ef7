"""Training, judging and exporting detectives."""
