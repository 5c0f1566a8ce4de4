"""What hands really wear and hold, one family a file. Each has `wear(canvas)`; `degrade.partner` lists them."""
