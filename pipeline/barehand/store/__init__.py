"""Tables, resumable work and object storage."""
