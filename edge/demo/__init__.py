"""`edge demo`: a broker, the pipeline and the dashboard in one process."""
