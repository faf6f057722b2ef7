"""Reading tables from files and databases, and finding rows in them."""
