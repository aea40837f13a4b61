"""What is stored, and the queries that every database shares."""
