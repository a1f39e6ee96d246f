"""What mixtures with conjugate components share, whatever the family of the components."""
