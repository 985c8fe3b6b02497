"""The experiments of both papers. The entry point is `lqlelab.reproduce`."""
