"""Layers, sparse bags of words, and the one trainer."""
