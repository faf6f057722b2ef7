"""Logged dialogues and public corpora."""
