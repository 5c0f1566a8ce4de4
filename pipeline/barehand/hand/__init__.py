"""The hand: its skeleton, model, poses, cameras and crops."""
