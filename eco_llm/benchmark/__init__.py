"""The ECO Bank tables and plots, for any list of models."""
