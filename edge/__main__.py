"""`python -m edge`, which is how the service starts."""

from edge.cli import main

main()
