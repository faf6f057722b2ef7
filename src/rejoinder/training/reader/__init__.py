"""Training the reader of text."""
