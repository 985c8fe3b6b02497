"""Exact searches, shortest paths, and the rules that choose a point's neighbours."""
