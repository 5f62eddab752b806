"""Initial states and forces on a kernel, by modal superposition or central differences."""
