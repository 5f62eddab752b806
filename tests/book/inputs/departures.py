regularisation = 0.03
window_start = 25
packet_omega = 4.6
node_counts = [5, 12]
