"""Files to pages, pages to features, features to boundaries, documents to PDFs."""
