"""`edge doctor` and `edge bench`: proof, on the device itself, that it works and how fast."""
