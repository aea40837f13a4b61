"""What an operator sees and does, from any process, beside a running bot."""
