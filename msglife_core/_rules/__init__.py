"""Policy as pure functions, with no clock, store or network."""
