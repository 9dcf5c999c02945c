"""Arguments from a second encoder, which reads only the opinions and so can be large."""
