soft_modulus = 0.5
rejected_choices = [(0.6, 0.1)]
