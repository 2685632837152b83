"""YOLOv3 tiny, base and SPP (Redmon and Farhadi, 2018), layer for layer as their weights files expect."""

from collections.abc import Sequence

from training.detector.cfg import Cfg
from training.detector.sections import Convolutional, Layer, Maxpool, Net, Route, Shortcut, Upsample, Yolo

SPP_WINDOWS = (5, 9, 13)
_TINY_ANCHORS = [10, 14, 23, 27, 37, 58, 81, 82, 135, 169, 344, 319]
_FULL_ANCHORS = [10, 13, 16, 30, 33, 23, 30, 61, 62, 45, 59, 119, 116, 90, 156, 198, 373, 326]


def built_in(name: str, classes: int = 80, spp_windows: Sequence[int] = SPP_WINDOWS) -> Cfg:
    layers = _tiny(classes) if name == "tiny" else _full(classes, spp_windows if name == "spp" else ())
    return Cfg(Net(width=416, height=416, channels=3), layers, f"YOLOv3 {name}")


def _conv(filters: int, size: int, stride: int = 1) -> Convolutional:
    return Convolutional(batch_normalize=True, filters=filters, size=size, stride=stride, pad=True, activation="leaky")


def _head(classes: int, anchors: list[int], first: int) -> list[Layer]:
    return [
        Convolutional(filters=3 * (classes + 5), size=1, stride=1, pad=True, activation="linear"),
        Yolo(mask=[first, first + 1, first + 2], anchors=list(anchors), classes=classes, num=len(anchors) // 2),
    ]


def _merge(filters: int, lateral: int) -> list[Layer]:
    """Goes back to before the last head, and joins that at twice the size with a layer of the backbone."""
    return [Route(layers=[-4]), _conv(filters, 1), Upsample(stride=2), Route(layers=[-1, lateral])]


def _tiny(classes: int) -> list[Layer]:
    layers: list[Layer] = []
    for filters in (16, 32, 64, 128, 256, 512):
        layers += [_conv(filters, 3), Maxpool(size=2, stride=1 if filters == 512 else 2)]
    layers += [_conv(1024, 3), _conv(256, 1), _conv(512, 3), *_head(classes, _TINY_ANCHORS, 3)]
    return [*layers, *_merge(128, lateral=8), _conv(256, 3), *_head(classes, _TINY_ANCHORS, 0)]


def _full(classes: int, spp_windows: Sequence[int]) -> list[Layer]:
    layers: list[Layer] = [_conv(32, 3)]
    stage_ends = {}
    for filters, blocks in ((64, 1), (128, 2), (256, 8), (512, 8), (1024, 4)):
        layers.append(_conv(filters, 3, stride=2))
        for _ in range(blocks):
            layers += [_conv(filters // 2, 1), _conv(filters, 3), Shortcut.model_validate({"from": -3})]
        stage_ends[filters] = len(layers) - 1
    for filters, first_anchor in ((512, 6), (256, 3), (128, 0)):
        if filters < 512:
            layers += _merge(filters, lateral=stage_ends[2 * filters])
        layers += [_conv(filters, 1), _conv(2 * filters, 3), _conv(filters, 1)]
        if filters == 512 and spp_windows:
            pooled = [len(layers) - 1]
            for window in spp_windows:
                layers += [Route(layers=pooled[:1])] if len(pooled) > 1 else []
                layers.append(Maxpool(size=window, stride=1))
                pooled.append(len(layers) - 1)
            layers += [Route(layers=pooled[::-1]), _conv(filters, 1)]
        layers += [_conv(2 * filters, 3), _conv(filters, 1), _conv(2 * filters, 3)]
        layers += _head(classes, _FULL_ANCHORS, first_anchor)
    return layers
