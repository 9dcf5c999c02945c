"""Plain-text work: sentences, words, windows and languages."""
