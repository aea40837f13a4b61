"""The routes under `/v1/`, and the JSON that they take and give."""
