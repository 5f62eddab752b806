soft_modulus = 0.1
soft_density = 0.8
packet_omegas = (1.5, 3.6, 5.5)
rejected_choices = [(0.6, 0.1)]
