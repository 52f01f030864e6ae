"""`pss serve`: the Faust worker that turns pages into events."""
