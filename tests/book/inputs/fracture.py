stiff_material = (20e9, 2500)
other_stiff_material = (60e9, 8000)
period = 4e-3
cell_count = 45
strength = 150e6
pulse_width = 8
