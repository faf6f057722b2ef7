"""Adapters to other toolkits. See docs/integrations.md."""
