"""Reads labelled pictures: COCO JSON, YOLO text, Pascal VOC and CSV boxes, and finds out which a path holds."""

from collections import Counter
from pathlib import Path
from xml.etree.ElementTree import ParseError

from defusedxml import ElementTree
from pydantic import BaseModel, FiniteFloat, ValidationError

from edge.capture.photos import PHOTO_SUFFIXES, files_under
from edge.errors import EdgeError, first_problem
from edge.files import read_bytes, read_text
from training.detector.cfg import read_names
from training.detector.egocentric import ADL_PATTERN, read_adl, read_epic
from training.detector.pictures import PictureIndex, checked_box
from training.detector.samples import Annotation, Dataset, Sample, label_key
from training.tables import OtherTableError, Row, read_table

_CORNERS = ("xmin", "ymin", "xmax", "ymax")
_CSV_COLUMNS = {
    "filename": ("file", "image", "path", "picture"),
    "class": ("label", "name", "category"),
    "xmin": ("x1", "left"),
    "ymin": ("y1", "top"),
    "xmax": ("x2", "right"),
    "ymax": ("y2", "bottom"),
}


def read_dataset(data: Path, pictures: Path | None = None) -> Dataset:
    """Pictures are looked for, at any depth, in `pictures` or else in the annotations' own folder."""
    if not data.exists():
        raise EdgeError(f"{data} does not exist.")
    index = PictureIndex(pictures or (data if data.is_dir() else data.parent))
    dataset = _read_folder(data, index) if data.is_dir() else _read_file(data, index)
    if not any(sample.annotations for sample in dataset.samples):
        raise EdgeError(f"{data} has no boxes.")
    # Labels that differ only in case are one label, spelt as it is most often.
    counts = Counter(box.label for sample in dataset.samples for box in sample.annotations)
    spelling = {label_key(label): label for label in sorted(dataset.labels, key=lambda label: counts[label])}
    return dataset.renamed(
        {label: spelling[label_key(label)] for label in dataset.labels},
        [label for label in dataset.labels if label in spelling.values()],
    )


def _read_file(path: Path, index: PictureIndex) -> Dataset:
    match path.suffix.lower():
        case ".json":
            return _read_coco(path, index)
        case ".xml":
            return Dataset.of([_read_voc(path, index)])
        case _ if path.match(ADL_PATTERN):
            return read_adl([path], index)
    try:
        return read_epic(path, index)
    except OtherTableError:
        return _read_csv(path, index)


def _read_folder(folder: Path, index: PictureIndex) -> Dataset:
    texts = files_under(folder, [".txt"])
    if adl := [path for path in texts if path.match(ADL_PATTERN)]:
        return read_adl(adl, index)
    if voc := files_under(folder, [".xml"]):
        return Dataset.of(_read_voc(path, index) for path in voc)
    pictures = files_under(folder, PHOTO_SUFFIXES)
    if any(_yolo_labels(picture) for picture in pictures):
        return _read_yolo(folder, pictures)
    tables = [path for path in files_under(folder, [".json", ".csv"]) if not path.name.startswith("EPIC_noun")]
    if len(tables) == 1:
        return _read_file(tables[0], index)
    found = (
        f"Name one of its files: {', '.join(path.name for path in tables[:10])}" if tables else "See docs/detection.md"
    )
    raise EdgeError(f"{folder} does not hold exactly one set of annotations. {found}.")


class _CocoImage(BaseModel):
    id: int | str
    file_name: str


class _CocoCategory(BaseModel):
    id: int
    name: str


class _CocoBox(BaseModel):
    image_id: int | str
    category_id: int
    bbox: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]
    iscrowd: bool = False


class _Coco(BaseModel):
    images: list[_CocoImage]
    categories: list[_CocoCategory]
    annotations: list[_CocoBox]


def _read_coco(path: Path, index: PictureIndex) -> Dataset:
    try:
        coco = _Coco.model_validate_json(read_text(path, limit_mb=1000))
    except ValidationError as error:
        raise EdgeError(f"{path} is not COCO JSON ({first_problem(error)}).") from error
    names = {category.id: category.name for category in sorted(coco.categories, key=lambda category: category.id)}
    samples = {image.id: Sample(index.find(image.file_name, str(path), hint=path.stem), []) for image in coco.images}
    for number, box in enumerate(coco.annotations):
        if box.image_id not in samples or box.category_id not in names:
            raise EdgeError(f"{path}: annotation {number} names an image or a category that is not listed.")
        x, y, width, height = box.bbox
        xyxy = checked_box((x, y, x + width, y + height), f"{path}, annotation {number}")
        samples[box.image_id].annotations.append(Annotation(names[box.category_id], xyxy, box.iscrowd))
    return Dataset.of(samples.values(), list(dict.fromkeys(names.values())))


def _read_voc(path: Path, index: PictureIndex) -> Sample:
    try:
        document = ElementTree.fromstring(read_bytes(path, limit_mb=10))
    except (ParseError, ValueError, LookupError) as error:
        raise EdgeError(f"{path} is not Pascal VOC XML: {error}.") from error
    boxes = []
    for number, element in enumerate(document.iterfind("object"), 1):
        cells = {tag: (element.findtext(f"bndbox/{tag}") or "").strip() for tag in _CORNERS}
        row = Row(f"{path}, object {number}", {**cells, "name": (element.findtext("name") or "").strip()})
        left, top, right, bottom = map(row.number, _CORNERS)
        # VOC counts pixels from 1 and includes both ends.
        xyxy = checked_box((left - 1, top - 1, right, bottom), row.where)
        boxes.append(Annotation(row.text("name"), xyxy, (element.findtext("difficult") or "").strip() == "1"))
    # Tools leave a stale name inside when files are renamed, so the file's own comes first.
    name = path.stem if index.has(path.stem) else (document.findtext("filename") or path.stem).strip()
    return Sample(index.find(name, str(path), hint=path.parent.name), boxes)


def _read_csv(path: Path, index: PictureIndex) -> Dataset:
    samples: dict[str, Sample] = {}
    for row in read_table(path, _CSV_COLUMNS, {"video": ("video id", "recording")}):
        name = row.text("filename")
        if name not in samples:
            samples[name] = Sample(index.find(name, row.where), [], row.cells.get("video", ""))
        if any(row.cells.get(column) for column in ("class", *_CORNERS)):  # a name alone is a picture of nothing
            xyxy = checked_box(tuple(map(row.number, _CORNERS)), row.where)
            samples[name].annotations.append(Annotation(row.text("class"), xyxy))
    return Dataset.of(samples.values())


def _yolo_labels(picture: Path) -> Path | None:
    """Beside the picture, or at the same place under `labels` as it is under `images`."""
    mirrored = Path(*("labels" if part in ("images", "JPEGImages") else part for part in picture.parts[-3:]))
    places = (picture, Path(*picture.parts[:-3]) / mirrored)
    return next((path.with_suffix(".txt") for path in places if path.with_suffix(".txt").is_file()), None)


def _read_yolo(folder: Path, pictures: list[Path]) -> Dataset:
    lists = [*files_under(folder, [".names"]), *sorted(folder.rglob("classes.txt"))]
    if not lists:
        raise EdgeError(f"{folder} has YOLO labels but no classes.txt or .names file with their names, one a line.")
    labels = read_names(lists[0])
    samples = []
    for picture in pictures:
        path, boxes = _yolo_labels(picture), []
        for number, line in enumerate(read_text(path, limit_mb=10).splitlines() if path else (), 1):
            if not (words := line.split()):
                continue
            row = Row(f"{path}, line {number}", dict(zip(("class", "x", "y", "width", "height"), words, strict=False)))
            if len(words) != 5:
                raise row.fault(f"expected class, x, y, width and height, but there are {len(words)} values")
            index, x, y, width, height = (row.number(name, text.replace(",", ".")) for name, text in row.cells.items())
            if index not in range(len(labels)):
                raise row.fault(
                    f"it has class {index:g}, but {lists[0].name} has {len(labels)} classes, counted from 0"
                )
            if max(x, y, width, height) > 1.5:
                raise row.fault("YOLO boxes are fractions of the picture, and these look like pixels")
            xyxy = checked_box((x - width / 2, y - height / 2, x + width / 2, y + height / 2), row.where)
            boxes.append(Annotation(labels[int(index)], xyxy))
        samples.append(Sample(picture, boxes, picture.parent.name, span_wh=(1, 1)))
    return Dataset.of(samples, labels)
