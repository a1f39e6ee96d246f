"""The scores by which models are compared."""
