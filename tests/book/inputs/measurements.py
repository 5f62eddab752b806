soft_modulus = 0.5
soft_density = 0.8
gauge_positions = [9.0, 24.3, 51.7]
noise_ratio = 0.02
