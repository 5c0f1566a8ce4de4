"""Motion-capture takes: their files, their cameras, and their markers in each video frame."""
