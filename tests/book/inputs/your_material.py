gauges_file = "examples/gauges.csv"
gauges = [0.3]
duration = 1e-5
