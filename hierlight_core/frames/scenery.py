"""A drawn street with a car park, for the demo to fly over. The package ships no photographs."""

import cv2
import numpy as np

from hierlight_core.detections import Detections
from hierlight_core.frames.flight import Ground
from hierlight_core.frames.images import Image

WIDTH, HEIGHT, METRES_PER_PIXEL = 2400, 1400, 0.05
PAINTS = [
    (235, 235, 232),
    (228, 226, 222),
    (190, 186, 180),
    (52, 46, 44),
    (50, 46, 176),
    (140, 84, 44),
    (110, 106, 104),
]
GRASS, PAVEMENT, ASPHALT, MARKING, GLASS = (
    (74, 112, 88),
    (158, 164, 168),
    (112, 112, 114),
    (215, 218, 218),
    (52, 42, 36),
)
CAR_LENGTH, CAR_WIDTH = 92, 38


def drawn_ground() -> Ground:
    random = np.random.default_rng(1)
    image = np.full((HEIGHT, WIDTH, 3), GRASS, np.uint8)
    image[660:1060], image[710:1010], image[250:630, 380:2020], image[630:710, 1130:1270] = (
        PAVEMENT,
        ASPHALT,
        ASPHALT,
        ASPHALT,
    )
    image[[855, 856, 857, 863, 864, 865]] = (70, 180, 215)
    for x in range(0, WIDTH, 130):
        image[783:786, x : x + 50] = image[935:938, x : x + 50] = MARKING

    cars = []
    for x in range(410, 1980, 58):
        for y in (320, 560):
            if y == 320 or not 1080 < x < 1270:
                image[y - 55 : y + 55, x : x + 2] = MARKING
                if random.random() < 0.55:
                    cars.append((x + 30, y + random.uniform(-5, 5), random.choice([90, 270]) + random.uniform(-3, 3)))
    for y, heading in [(747, 180), (821, 180), (900, 0), (974, 0)]:
        cars += [(x, y, heading) for x in np.cumsum(random.uniform(150, 600, 12)) if x < WIDTH - CAR_LENGTH]
    corners = [_car(image, x, y, heading, PAINTS[random.integers(len(PAINTS))]) for x, y, heading in cars]

    for x in range(60, WIDTH, 150):
        for y in (150, 1150):
            _tree(image, random, x + random.uniform(-30, 30), y + random.uniform(-30, 30))
    stains = cv2.resize(
        random.normal(0, 3, (HEIGHT // 50, WIDTH // 50)), (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC
    )
    grain = (stains + random.normal(0, 4, (HEIGHT, WIDTH))).astype(np.int16)
    image = cv2.GaussianBlur((image + grain[:, :, None]).clip(0, 255).astype(np.uint8), (0, 0), 0.9)
    objects = Detections.from_labels(np.array(corners, np.float32), np.zeros(len(corners), int), 1.0, ("car",))
    return Ground(image, objects, METRES_PER_PIXEL)


def _car(image: Image, x: float, y: float, heading: float, paint: tuple[int, int, int]) -> list[float]:
    """Draw a saloon from above, and return its box."""
    cos, sin = np.cos(np.radians(heading)), np.sin(np.radians(heading))

    def part(
        half: list[tuple[float, float]], colour: tuple[int, ...], shade: float = 1, shift: float = 0
    ) -> np.ndarray:
        """Fill the outline whose one side is `half`: shares of the half length forward, and of the half width."""
        outline = np.array(half + [(along, -across) for along, across in reversed(half)]) * [
            CAR_LENGTH / 2,
            CAR_WIDTH / 2,
        ]
        points = outline @ np.array([[cos, sin], [-sin, cos]]) + [x + shift, y + shift]
        cv2.fillPoly(image, [(16 * points).astype(np.int32)], [shade * value for value in colour], cv2.LINE_AA, 4)
        return points

    body = [(1, 0.35), (0.94, 0.75), (0.75, 0.98), (0, 1), (-0.8, 0.96), (-0.96, 0.75), (-1, 0.4)]
    part(body, ASPHALT, 0.35, shift=4)
    points = part(body, paint, 0.8)
    part([(along * 0.96, across * 0.84) for along, across in body], paint)
    part([(0.4, 1.22), (0.33, 1.22)], paint, 0.9)  # mirrors
    part([(0.53, 0.3), (0.43, 0.8), (-0.6, 0.8), (-0.76, 0.6), (-0.79, 0.25)], GLASS)
    part([(0.19, 0.25), (0.14, 0.62), (-0.48, 0.6), (-0.52, 0.25)], paint)  # roof
    part([(0.06, 0.36), (-0.12, 0.36)], GLASS, 1.2)
    return [*points.min(axis=0), *points.max(axis=0)]


def _tree(image: Image, random: np.random.Generator, x: float, y: float) -> None:
    for dx, dy in random.normal(0, 22, (160, 2)):
        light = random.uniform(0.45, 1.15) - (dx + dy) / 250
        cv2.circle(
            image, (int(x + dx), int(y + dy)), int(random.integers(3, 10)), (50 * light, 100 * light, 62 * light), -1
        )
