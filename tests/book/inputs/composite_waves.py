import nlk

fibre = nlk.Material(young_modulus=72, poisson_ratio=0.22, density=2.5)
radius = 0.38
hole_width = 0.5
omega_ratio = 0.4
cell_count = 40
