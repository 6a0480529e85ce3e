"""An assessment as one HTML page that needs no other file."""

import base64
import io
from html import escape

import cv2
import numpy as np
from matplotlib.figure import Figure

from hierlight_core.datasets import Sample
from hierlight_core.detections import Detections
from hierlight_core.evaluation.assessment import Assessment
from hierlight_core.evaluation.matching import match
from hierlight_core.evaluation.plots import confusion_figure, curves_figure
from hierlight_core.evaluation.precision import scored
from hierlight_core.frames.drawing import outline
from hierlight_core.frames.images import Image

RIGHT, FALSE, MISSED, IGNORED = (80, 220, 80), (60, 60, 255), (0, 220, 255), (160, 160, 160)
PICTURE_SIDE = 1280
STYLE = """body {font: 15px sans-serif; max-width: 84em; margin: 2em auto; padding: 0 1em} img {max-width: 100%}
td, th {padding: .15em .8em; text-align: right} td:first-child {text-align: left} tr:last-child {font-weight: bold}
figure {margin: 1em 0}"""


def render_page(assessment: Assessment) -> str:
    dataset, (header, *rows) = assessment.dataset, assessment.rows()
    parts = [
        '<!doctype html><meta charset="utf-8"><title>HierLight evaluation</title>',
        f"<style>{STYLE}</style><h1>Evaluation</h1>",
    ]
    parts += [f"<p>{escape(remark)}</p>" for remark in assessment.remarks()]
    parts += [
        "<table><tr><th colspan=2>",
        *(f"<th colspan=2>{escape(verdict.name)}" for verdict in assessment.verdicts),
    ]
    parts += [
        "<tr>" + "".join(f"<{tag}>{escape(cell)}" for cell in row)
        for tag, row in [("th", header), *(("td", row) for row in rows)]
    ]
    parts.append("</table>")
    for verdict in assessment.verdicts:
        matrix = confusion_figure(verdict.confusion, dataset.class_names, f"At confidence {verdict.threshold:g}")
        parts += [f"<h2>{escape(verdict.name)}</h2>", _plot(curves_figure(verdict.precision.curves)), _plot(matrix)]
        parts.append("<h3>Worst images</h3><p>Green is right, red is false, yellow is missed, grey is ignored.</p>")
        indices = sorted(row for row, _, _ in verdict.worst)
        images = dict(zip(indices, dataset.reader([dataset.samples[row] for row in indices]), strict=True))
        for row, missed, false in verdict.worst:
            sample, found = dataset.samples[row], verdict.results[row]
            picture = _embedded(_errors(images[row], sample, found[found.scores >= verdict.threshold]), "jpeg")
            parts.append(
                f"<figure>{picture}<figcaption>{escape(sample.path.name)}: {missed} missed, {false} false"
                "</figcaption></figure>"
            )
    return "\n".join(parts)


def _errors(image: Image, sample: Sample, detections: Detections) -> bytes:
    counted = scored(detections, sample)
    claimed = match(counted, sample, same_class=True)
    scale = PICTURE_SIDE / max(image.shape[:2])
    canvas = cv2.resize(
        image, np.maximum(np.multiply(image.shape[1::-1], scale).round().astype(int), 1), interpolation=cv2.INTER_AREA
    )
    missed = np.delete(sample.boxes, claimed[claimed >= 0], axis=0)
    for corners, colour in (
        (sample.ignored, IGNORED),
        (counted.boxes[claimed >= 0], RIGHT),
        (counted.boxes[claimed < 0], FALSE),
        (missed, MISSED),
    ):
        outline(canvas, corners * scale, colour, 1)
    return cv2.imencode(".jpg", canvas, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()


def _plot(figure: Figure) -> str:
    content = io.BytesIO()
    figure.savefig(content, format="png", dpi=80)
    return _embedded(content.getvalue(), "png")


def _embedded(content: bytes, kind: str) -> str:
    return f'<img alt="" src="data:image/{kind};base64,{base64.b64encode(content).decode()}">'
