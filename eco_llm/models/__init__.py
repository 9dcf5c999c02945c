"""What the neural methods share: encoders, batching and checkpoints."""
