"""The owner's page: figures, transcripts, bookings, and what the bot is taught. See docs/owner.md."""
