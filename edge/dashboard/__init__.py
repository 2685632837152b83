"""`edge dashboard`: a live page that knows rigs only by their public messages."""
