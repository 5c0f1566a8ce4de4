"""One module a DVC stage, each with a `run(job)` that reads params, calls the library and writes `job.out`."""
