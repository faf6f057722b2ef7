"""Plain messages of every kind, drawn from a model-written grammar. The written ones are seldom so plain."""
