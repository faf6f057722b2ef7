"""Studies: a grid of methods, users, settings and seeds, trained into one folder. See docs/studies.md."""
