"""Tasks as data: the schema, tables, values, goals and corpora. Nothing here imports JAX."""
