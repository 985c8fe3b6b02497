"""The experiments whose stored results the pages are drawn from."""
