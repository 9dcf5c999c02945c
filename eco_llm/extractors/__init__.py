"""The methods that find opinions and arguments."""
