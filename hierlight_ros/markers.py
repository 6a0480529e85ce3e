"""What rviz draws on the ground. It cannot draw vision_msgs."""

from collections.abc import Sequence

from geometry_msgs.msg import Point
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from hierlight_core.frames.drawing import class_colour
from hierlight_core.geometry.ground import Array
from hierlight_core.tracking.finds import Find
from hierlight_core.wire.cdr import Header
from hierlight_ros.messages import header_message


def ground_markers(header: Header, finds: Sequence[Find], footprint: Array) -> MarkerArray:
    """Return the camera's footprint, and a dot and a label for each find. With no lifetime, they stay."""

    def marker(
        space: str, number: int, kind: int, size: float, colour: Sequence[int], position: Sequence[float]
    ) -> Marker:
        blue, green, red = (value / 255 for value in colour)
        result = Marker(
            header=header_message(header),
            ns=space,
            id=number % 2**31,
            type=kind,
            color=ColorRGBA(r=red, g=green, b=blue, a=1.0),
        )
        result.scale.x = result.scale.y = result.scale.z = size
        result.pose.position.x, result.pose.position.y, result.pose.position.z = map(float, position)
        return result

    outline = marker("footprint", 0, Marker.LINE_STRIP, 0.3, (255, 255, 255), (0, 0, 0))
    outline.points = [Point(x=x, y=y, z=z) for x, y, z in footprint.tolist() + footprint[:1].tolist()]
    markers = [outline]
    for find in finds:
        if find.position is not None:
            colour = class_colour(find.name)
            markers.append(marker("objects", find.track, Marker.SPHERE, 1.0, colour, find.position.tolist()))
            markers.append(
                marker(
                    "labels", find.track, Marker.TEXT_VIEW_FACING, 1.0, colour, (find.position + [0, 0, 1.5]).tolist()
                )
            )
            markers[-1].text = find.name
    return MarkerArray(markers=markers)
