"""The facade, its configuration and the supervision of accounts."""
