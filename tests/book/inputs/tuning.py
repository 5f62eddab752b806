soft_modulus = 0.5
soft_density = 1.5
tolerance = 1e-3
mesh_spacing = 0.13
mesh_tolerance = 3e-3
