"""Files, photos and cameras, turned into frames with times."""
