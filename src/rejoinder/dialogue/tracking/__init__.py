"""The dialogue state, and the queries that keep it up to date."""
