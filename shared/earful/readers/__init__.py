"""Comments, labels and articles from the files that people have: tables, JSON, mail, letters and help pages."""
