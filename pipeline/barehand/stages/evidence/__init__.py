"""One module a stage of evidence/dvc.yaml, each with a `run(job, settings)`."""
