"""Waves in two and three dimensions: on a unit cell, a tensor kernel and the two together."""
