"""One reader a file, each with `LICENCE`, `recognises(tree)` and `read(tree)`; `sources.readers` lists them.

A reader yields samples whose ids are names within the source, and opens no image.
"""
