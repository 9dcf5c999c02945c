"""Miners inside other frameworks."""
