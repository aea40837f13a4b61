"""HTTP, streams and the webhook listener. These need the `http` extra."""
