"""What a corpus says about each part of an event: grouped, counted, and as a page."""
