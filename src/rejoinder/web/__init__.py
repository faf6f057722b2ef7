"""The HTTP API and the web page. See docs/serving.md."""
