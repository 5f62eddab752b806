soft_modulus = 0.5
density = 2.5
bond_count = 6
duration = 400.0
