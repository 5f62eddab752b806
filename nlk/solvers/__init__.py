"""`simulate` dispatches to one package for each method."""
