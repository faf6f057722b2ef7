"""The story world: a detective questions suspects who lie when frightened. See docs/cases.md."""
