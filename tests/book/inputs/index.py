fibre_radius = 0.4
frequency_ratio = 0.5
tolerance = 1e-3
