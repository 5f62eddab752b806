"""The frequency-domain solver, for any medium that gives its two homogeneous solutions."""
