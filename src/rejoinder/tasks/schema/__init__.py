"""The task file: its keys, a first draft from tables, and what is odd in one."""
