"""All that Rejoinder knows of English."""
