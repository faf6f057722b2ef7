"""The planner builds a reply: the answers that are owed, and then one next step."""
