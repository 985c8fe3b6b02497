"""The stages that stand beside the algorithm when `repair=True`."""
