"""What the companions of regression models share."""
