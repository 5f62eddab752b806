import nlk

matrix = nlk.Material(young_modulus=70, poisson_ratio=0.33, density=2.7)
fibre = None
cell_size = 2.5
radius_ratio = 0.25
pixel_count = 20
tolerance = 3e-3
