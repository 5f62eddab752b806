"""The numerics behind `UnitCell` and `TensorKernel`, written once for any dimension."""
