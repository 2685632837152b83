"""A small picture of what the camera sees, for aiming it."""

import cv2

from edge.backends.cpu.pixels import rgb_picture
from edge.capture.frame import Frame
from edge.detection.letterbox import Letterbox

LONG_SIDE = 640


def preview_jpeg(frame: Frame, long_side: int = LONG_SIDE) -> bytes:
    side = min(long_side, max(frame.size_wh))
    rgb = rgb_picture(frame, Letterbox(frame.size_wh, (side, side)).picture_wh)
    return bytes(cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, 70])[1])
