"""What the companions of models with a logistic link share."""
