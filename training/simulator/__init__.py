"""Flow from simulated ego-motion, which the starter model is trained on."""
