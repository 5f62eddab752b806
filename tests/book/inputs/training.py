soft_modulus = 0.5
horizon = 1.0
degree = 16
regularisation = 0.003
