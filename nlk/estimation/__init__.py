"""From records to a dispersion relation and its uncertainty; nothing here knows of kernels."""
