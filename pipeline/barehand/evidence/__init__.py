"""Experiments outside the default run: Tables 1 and 2, pose estimation and the survey."""
