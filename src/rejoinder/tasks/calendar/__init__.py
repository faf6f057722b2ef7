"""A domain's calendar: when its rows can be booked, for how long, and by how many."""
