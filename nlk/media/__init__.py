"""Bars and kernels, which answer the same questions."""
