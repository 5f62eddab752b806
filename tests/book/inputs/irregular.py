seed = 4
spread = 0.09
sample_count = 1100
frequency = 200
