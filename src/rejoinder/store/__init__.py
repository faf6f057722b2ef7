"""The database that Python, the terminal and servers share: bookings, and a server's conversations."""
