"""The activity network, its data and its fitting."""
