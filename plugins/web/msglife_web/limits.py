"""What one client can ask for, or hold. docs/web.md states each of these."""

SHORTEST_TOKEN = 16
SESSION_SECONDS = 12 * 3600

JSON_BYTES = 4 * 1024 * 1024
UPLOAD_BYTES = 50 * 1024 * 1024
MOST_FILES = 10
MOST_RECIPIENTS = 100_000
LARGEST_PAGE = 200
EXCERPT = 1000
LONGEST_WAIT = 120
MOST_WAITING = 256

# These hold only on our own server. A mounted app has those of its user's.
MOST_CONNECTIONS = 512
HEAD_BYTES = 16 * 1024
HEAD_SECONDS = 30
REQUEST_SECONDS = 300
