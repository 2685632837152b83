"""Paints the street's surfaces and objects, as RGBA."""

import cv2
import numpy as np

Rgb = tuple[int, int, int]
_WHITE, _BLACK, _STEEL = (245, 245, 240), (22, 22, 24), (88, 92, 96)


class _Sheet:
    def __init__(self, width: int, height: int, colour: Rgb | None = None) -> None:
        self.rgba = np.full((height, width, 4), (*colour, 255) if colour else 0, np.uint8)

    def box(self, x: int, y: int, width: int, height: int, colour: Rgb) -> None:
        self.rgba[max(y, 0) : y + height, max(x, 0) : x + width] = (*colour, 255)

    def disc(self, x: float, y: float, radius: float, colour: Rgb) -> None:
        cv2.circle(self.rgba, (round(x), round(y)), round(radius), (*colour, 255), -1, cv2.LINE_AA)

    def spoke(self, centre: tuple[int, int], turns: float, radii: tuple[int, int], thickness: int) -> None:
        start, end = (tuple(_around(centre, turns, radius)) for radius in radii)
        cv2.line(self.rgba, start, end, (*_BLACK, 255), thickness, cv2.LINE_AA)

    def word(self, text: str, centre: list[int], size_wh: tuple[int, int], colour: Rgb, weight: int = 14) -> None:
        ink = np.zeros((200, 110 * len(text)), np.uint8)
        cv2.putText(ink, text, (20, 150), cv2.FONT_HERSHEY_SIMPLEX, 4, 255, weight, cv2.LINE_AA)
        x, y, width, height = cv2.boundingRect(ink)
        cover = cv2.resize(ink[y : y + height, x : x + width], size_wh, interpolation=cv2.INTER_AREA)[..., None] / 255
        left, top = centre[0] - size_wh[0] // 2, centre[1] - size_wh[1] // 2
        region = self.rgba[top : top + size_wh[1], left : left + size_wh[0], :3]
        region[:] = region * (1 - cover) + cover * colour

    def weathered(self, rng: np.random.Generator, strength: float) -> np.ndarray:
        """Stains of every size, which also give optical flow something to follow."""
        height, width = self.rgba.shape[:2]
        grains = [rng.normal(size=(height // size + 2, width // size + 2)) for size in (3, 9, 30)]
        stains = np.sum([cv2.resize(grain, (width, height), interpolation=cv2.INTER_CUBIC) for grain in grains], 0)
        self.rgba[..., :3] = (self.rgba[..., :3] * (1 + strength * stains)[..., None]).clip(0, self.rgba[..., 3:])
        return self.rgba


def _around(centre: tuple[int, int], turns: float, radius: float) -> list[int]:
    angle = 2 * np.pi * turns
    return [round(centre[0] + radius * np.sin(angle)), round(centre[1] - radius * np.cos(angle))]


def _shade(colour: Rgb, factor: float) -> Rgb:
    red, green, blue = (min(round(value * factor), 255) for value in colour)
    return red, green, blue


def sky(rng: np.random.Generator) -> np.ndarray:
    sheet = _Sheet(1024, 256, _WHITE)
    blue = np.linspace((70, 130, 215), (205, 224, 242), 256)[:, None]
    puffs = (
        cv2.resize(rng.normal(size=(n, 2 * n)), (1024, 256), interpolation=cv2.INTER_CUBIC) / n for n in (9, 20, 48)
    )
    clouds = (5 * np.sum(list(puffs), 0)).clip(0, 0.9)[..., None]
    sheet.rgba[..., :3] = blue * (1 - clouds) + 250 * clouds
    return sheet.rgba


def pavement(rng: np.random.Generator) -> np.ndarray:
    sheet = _Sheet(512, 256, (112, 106, 98))
    for row in range(4):
        for x in range(-32 * (row % 2), 512, 64):
            sheet.box(x + 1, 64 * row + 1, 62, 62, _shade((186, 176, 162), rng.uniform(0.86, 1.08)))
    for x in (0, 492):
        sheet.box(x, 0, 20, 254, (205, 204, 198))
    return sheet.weathered(rng, 0.035)


def road(rng: np.random.Generator) -> np.ndarray:
    sheet = _Sheet(512, 256, (84, 86, 92))
    sheet.box(250, 0, 12, 128, (225, 222, 205))
    return sheet.weathered(rng, 0.06)


def house(rng: np.random.Generator, colour: Rgb, shop: str) -> np.ndarray:
    sheet = _Sheet(600, 900, _shade(colour, 0.85))
    for row in range(75):
        for x in range(-15 * (row % 2), 600, 30):
            sheet.box(x + 1, 12 * row + 1, 28, 10, _shade(colour, rng.uniform(0.88, 1.12)))
    sheet.box(0, 0, 600, 26, (226, 220, 206))
    windows = [(x, y, 100, 160) for x in (60, 250, 440) for y in (90, 340)]
    for x, y, width, height in (*windows, (40, 660, 170, 170), (215, 660, 170, 170), (450, 660, 105, 235)):
        sheet.box(x - 8, y - 8, width + 16, height + 16, (232, 228, 218))
        for row in range(height):
            sheet.box(x, y + row, width, 1, _shade((96, 124, 150), 1.15 - 0.7 * row / height))
        sheet.box(x + width // 2 - 2, y, 5, height, (232, 228, 218))
        sheet.box(x, y + height // 3, width, 5, (232, 228, 218))
    sheet.box(20, 570, 560, 66, _shade(colour, 0.35))
    sheet.word(shop, [300, 603], (44 * len(shop), 40), (238, 224, 180))
    return sheet.weathered(rng, 0.025)


def tree(rng: np.random.Generator) -> np.ndarray:
    sheet = _Sheet(400, 600)
    sheet.box(188, 280, 24, 320, (86, 66, 48))
    for turns, reach in rng.uniform(size=(1500, 2)):
        x, y = _around((200, 195), turns, 175 * reach**0.5)
        sheet.disc(x, y, rng.uniform(4, 13), _shade((84, 132, 58), rng.uniform(0.7, 1.25) + (195 - y) / 700))
    return sheet.weathered(rng, 0.06)


def post() -> np.ndarray:
    sheet = _Sheet(32, 64)
    for x in range(32):
        sheet.box(x, 0, 1, 64, _shade(_STEEL, 0.6 + 0.7 * np.sin(x / 12)))
    return sheet.rgba


def stop_sign() -> np.ndarray:
    sheet = _Sheet(400, 400)
    for radius, colour in ((212, _WHITE), (198, (196, 24, 32))):
        corners = np.array([_around((200, 200), (side + 0.5) / 8, radius) for side in range(8)])
        cv2.fillConvexPoly(sheet.rgba, corners, (*colour, 255), cv2.LINE_AA)
    sheet.word("STOP", [200, 200], (316, 136), _WHITE)
    return sheet.rgba


def clock() -> np.ndarray:
    sheet, centre = _Sheet(400, 400), (200, 200)
    for radius, colour in ((196, (30, 42, 36)), (176, (170, 146, 84)), (168, _WHITE)):
        sheet.disc(*centre, radius, colour)
    for minute in range(60):
        sheet.spoke(centre, minute / 60, (153, 163), 2 if minute % 5 else 5)
    for hour in range(1, 13):
        sheet.word(str(hour), _around(centre, hour / 12, 124), (22 * len(str(hour)), 38), _BLACK, 18)
    sheet.spoke(centre, 10.15 / 12, (-18, 80), 13)
    sheet.spoke(centre, 9 / 60, (-24, 122), 8)
    return sheet.rgba


def traffic_light() -> np.ndarray:
    sheet = _Sheet(160, 400)
    sheet.box(4, 4, 152, 392, (30, 32, 30))
    for y, colour in ((78, (255, 48, 36)), (200, (92, 70, 20)), (322, (20, 72, 46))):
        sheet.disc(80, y - 6, 58, (62, 64, 62))
        sheet.disc(80, y, 55, (8, 8, 8))
        for radius in range(46, 4, -4):
            sheet.disc(80, y, radius, _shade(colour, 1.9 - radius / 40))
    return sheet.rgba
