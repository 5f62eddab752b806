soft_modulus = 0.5
packet_fraction = 0.8
layers = [(0.37e-3, 5.66e9, 1190), (0.19e-3, 260e9, 7890)]
