"""Running trained translators."""
