"""The ways to run a generative checkpoint, one file each."""
