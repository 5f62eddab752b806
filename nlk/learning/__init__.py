"""Kernels from what is known of a material."""
