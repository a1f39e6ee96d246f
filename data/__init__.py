"""Reading tables, design matrices and the bundled data sets."""
