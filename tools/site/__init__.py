"""The site builder, which renders the notebooks' stored outputs. Run `python -m tools.site`."""
