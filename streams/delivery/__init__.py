"""`pss deliver`: completed documents as PDFs, to a folder or a document management system."""
