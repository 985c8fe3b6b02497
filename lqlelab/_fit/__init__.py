"""The stages of a fit, and the values that pass between them."""
