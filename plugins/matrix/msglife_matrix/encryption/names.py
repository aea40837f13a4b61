"""Where keys are kept in the channel's state."""

PREFIX = "key "
VAULT = f"{PREFIX}vault"
DEVICE = f"{PREFIX}device"
