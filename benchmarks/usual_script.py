"""The script that a user would write: VideoCapture, calcOpticalFlowPyrLK and YOLOv3-tiny in OpenCV 4's DNN module.

Arguments: a video, a cfg and its weights. Like `edge run`, it works on 15 frames a second and takes flow at 512x288.
"""

import sys

import cv2
import numpy as np


def main(video: str, cfg: str, weights: str) -> None:
    network = cv2.dnn.readNetFromDarknet(cfg, weights)
    outputs = network.getUnconnectedOutLayersNames()
    capture = cv2.VideoCapture(video)
    every = round(capture.get(cv2.CAP_PROP_FPS) / 15)
    points = ((np.mgrid[:32, :32].reshape(2, -1).T + 0.5) * (16, 9)).astype(np.float32)
    previous, number, objects = None, 0, 0
    while capture.grab():
        number += 1
        if number % every:
            continue
        picture = capture.retrieve()[1]
        grey = cv2.resize(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), (512, 288))
        if previous is not None:
            cv2.calcOpticalFlowPyrLK(previous, grey, points, None)
        previous = grey
        network.setInput(cv2.dnn.blobFromImage(picture, 1 / 255, (416, 416), swapRB=True))
        rows = np.vstack(network.forward(outputs))
        rows = rows[rows[:, 5:].max(1) > 0.25]
        boxes = np.hstack([rows[:, :2] - rows[:, 2:4] / 2, rows[:, 2:4]])
        objects += len(cv2.dnn.NMSBoxesBatched(boxes, rows[:, 5:].max(1), rows[:, 5:].argmax(1), 0.25, 0.45))
    print(f"{number} frames, {objects} objects")


if __name__ == "__main__":
    main(*sys.argv[1:])
