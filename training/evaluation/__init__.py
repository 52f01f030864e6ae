"""`pss evaluate`: a model's decisions, their scores, and the report."""
