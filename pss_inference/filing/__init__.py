"""What a clerk would file a document by: its date, its title, and whether it is complete."""
