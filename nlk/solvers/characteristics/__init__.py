"""The method of characteristics for a lossless bar, as a digital waveguide."""
