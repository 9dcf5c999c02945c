"""The metrics. Nothing here imports a model."""
