"""From flow to labelled stretches of time."""
