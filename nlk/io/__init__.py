"""Tables and logs in; tables and LAMMPS input out."""
