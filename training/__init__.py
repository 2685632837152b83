"""edge-train: the torch networks, their data and their fitting."""
