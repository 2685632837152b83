"""YOLO networks from Darknet files."""
