"""`vidalign review`: a local page on which a person watches a result and corrects it."""
