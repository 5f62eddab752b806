import nlk

data_sheet = [
    ("aluminium", nlk.Material(70e9, 0.33, 2700), 0.4e-3, 5000),
    ("glass", nlk.Material(72e9, 0.22, 2500), 1e-3, 1000),
    ("acrylic", nlk.Material.from_wave_speeds(2700, 1350, 1190), 0.8e-3, 20),
]
reference_frequency = 1e6
cell_count = 30
specimen_cell_count = 3
flyer_thickness = 1e-3
flyer_speed = 20
