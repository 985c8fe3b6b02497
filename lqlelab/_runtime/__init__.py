"""JIT compilation, threads, progress, memory checks and array utilities."""
