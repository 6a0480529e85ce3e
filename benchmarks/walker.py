"""How often a model finds the one labelled person of a UAV123 video, and how many other boxes it gives.

./dev run python benchmarks/walker.py VIDEO
"""

import argparse
from pathlib import Path

import numpy as np

from hierlight_core import Pipeline, boxes
from hierlight_core.evaluation.matching import MATCH_IOU
from hierlight_core.frames.sources import open_source


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path, help="Beside it, a .txt file has one x,y,w,h line a frame")
    parser.add_argument("--model")
    arguments = parser.parse_args()
    truth = boxes.from_xywh(np.loadtxt(arguments.video.with_suffix(".txt"), delimiter=","))
    print("| Tracking | Found, % of frames | Other boxes a frame | Ids |\n| --- | --- | --- | --- |")
    for track in (True, False):
        pipeline, found, given, ids = Pipeline.load(arguments.model, track=track), 0, 0, set()
        for frame, walker in zip(open_source(str(arguments.video)).frames(print), truth, strict=True):
            result = pipeline(frame.image, frame.seconds)
            hits = result[boxes.iou(result.boxes, walker[None])[:, 0] >= MATCH_IOU]
            found, given = found + bool(len(hits)), given + len(result)
            ids.update([] if hits.track_ids is None else hits.track_ids.tolist())
        share, others = 100 * found / len(truth), (given - found) / len(truth)
        print(f"| {'on' if track else 'off'} | {share:.1f} | {others:.2f} | {len(ids) if track else ''} |")


if __name__ == "__main__":
    main()
