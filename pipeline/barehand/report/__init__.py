"""Tables, plots and galleries for people."""
