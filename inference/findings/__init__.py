"""What a run says about the data, apart from how well each method computed it."""
