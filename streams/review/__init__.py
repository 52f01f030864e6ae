"""`pss review`: a page on which a clerk settles doubtful cuts."""
