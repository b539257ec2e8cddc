"""Tables, queries, leases and files."""
