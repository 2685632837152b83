"""edge-export: weights to a bundle."""
