"""The dialogue world: tracker, grounding, users and scores, as pure functions of small arrays."""
