"""`pss split`: from files to events and PDFs, with no broker."""
