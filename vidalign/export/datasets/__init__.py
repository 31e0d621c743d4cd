"""`vidalign dataset`: good, distinct crops, split by person, in the forms that data loaders read."""
