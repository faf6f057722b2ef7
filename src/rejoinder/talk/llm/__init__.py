"""A language model behind an OpenAI-compatible server, and its use as a reader. See docs/llm.md."""
