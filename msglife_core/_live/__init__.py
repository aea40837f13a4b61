"""Live previews and the step-by-step sending context."""
