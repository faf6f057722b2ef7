"""What a policy sees, and what its acts come to."""
