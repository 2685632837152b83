"""From candidate boxes to objects in the source frame."""
