"""INT8 ranges and the graphs that use them."""
