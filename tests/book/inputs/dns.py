# Steel and epoxy, in SI units.
layer_thickness = 2e-3
stiff_modulus = 279e9
soft_modulus = 7.61e9
stiff_density = 7800.0
soft_density = 1180.0
impact_length = 0.02
duration = 1e-4
