"""Which nodes make up a pipeline. As a program, it answers that for a launch file, in JSON. It imports no ROS."""

import dataclasses
import json
import sys

from hierlight_core.errors import BAD_INPUT, HierLightError
from hierlight_core.frames.sources import is_tracked
from hierlight_core.inference.stock import open_model
from hierlight_ros.graph import NodePlan
from hierlight_ros.options import GraphOptions


def plan_nodes(options: GraphOptions, depth: int) -> list[NodePlan]:
    """Return the nodes in the order that data flows, for a model with `depth` levels."""
    levels = range(1, depth + 1 if options.cascade else 1)
    track = is_tracked(options.source, options.track)
    return [
        *([NodePlan("camera_node", "camera", {})] if options.source else []),
        NodePlan("detector_node", "detector", {"last": not (levels or track)}),
        *(NodePlan("stage_node", f"stage_{level}", {"level": level, "last": not track}) for level in levels),
        *([NodePlan("tracker_node", "tracker", {})] if track else []),
        NodePlan("locator_node", "locator", {}),
        NodePlan("visualizer_node", "visualizer", {}),
    ]


def main(argument: str) -> int:
    options = GraphOptions(**json.loads(argument))
    try:
        plans = plan_nodes(options, open_model(options.model).depth)
    except HierLightError as error:
        print(error)
        return BAD_INPUT
    print(json.dumps([dataclasses.asdict(plan) for plan in plans]))
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
