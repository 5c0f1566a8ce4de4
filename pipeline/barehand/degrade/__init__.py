"""Making training examples: augmentation (App D) and the partner domain (App C)."""
