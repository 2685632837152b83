"""All work on pixels and tensors, behind one contract."""
