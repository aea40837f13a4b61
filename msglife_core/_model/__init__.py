"""Plain data: messages, intents, receipts, events and failures."""
