"""What is said of a result, apart from how it is written out."""
