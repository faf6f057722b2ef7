"""What is free, and what is booked, across all of an agent's conversations. See docs/calendar.md."""
