"""Networks. Images are [N, 3, H, W] float in [-1, 1]; masks are [N, 1, H, W] in [0, 1]."""
