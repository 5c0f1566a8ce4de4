"""Structure maps and shaded photos of posed hands."""
