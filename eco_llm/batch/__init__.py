"""Mining a corpus: from files, resumably, on one machine or many."""
