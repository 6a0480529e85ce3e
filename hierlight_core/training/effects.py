"""What light, motion and the camera do to a picture. None of it moves a label."""

import cv2
import numpy as np

from hierlight_core.frames.images import Image


def recolour(image: Image, random: np.random.Generator, strength: float) -> Image:
    """Change brightness, saturation, white balance and sharpness."""
    saturation = 1 + 1.5 * strength * random.uniform(-1, 1)
    gains = (1 + strength * random.uniform(-1, 1)) * (1 + strength * random.uniform(-0.15, 0.15, 3))
    mix = gains[:, None] * (saturation * np.eye(3) + (1 - saturation) / 3)
    image = cv2.transform(image, np.c_[mix, np.full(3, 40 * strength * random.uniform(-1, 1))])
    return cv2.GaussianBlur(image, (3, 3), random.uniform(0.4, 1)) if random.random() < strength / 4 else image


def night(image: Image, random: np.random.Generator) -> Image:
    curve = 255 * random.uniform(0.4, 0.9) * np.linspace(0, 1, 256) ** random.uniform(1.2, 2.2)
    noise = random.standard_normal(image.shape, np.float32) * random.uniform(1, 5)
    return (cv2.LUT(image, curve.astype(np.float32)) + noise).clip(0, 255).astype(np.uint8)


def motion_blur(image: Image, random: np.random.Generator) -> Image:
    x, y = random.integers(-3, 4, 2).tolist()
    kernel = cv2.line(np.zeros((7, 7), np.float32), (3 - x, 3 - y), (3 + x, 3 + y), (1,))
    return cv2.filter2D(image, -1, kernel / kernel.sum())


def compression(image: Image, random: np.random.Generator) -> Image:
    jpeg = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(15, 60))])[1]
    return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR))


def shade(image: Image, random: np.random.Generator) -> Image:
    """Cast shadows of about an object's size, smooth or dappled, as posts and leaves do in hard sunlight."""
    height, width = image.shape[:2]
    grain = np.exp(random.uniform(np.log(12), np.log(100)) + random.uniform(-0.5, 0.5, 2))
    field = np.zeros((height, width), np.float32)
    octaves = np.array([1, 2, 4, 8, 16])
    weights = octaves ** -random.uniform(0, 1)
    for octave, weight in zip(octaves, weights / np.linalg.norm(weights), strict=True):
        coarse = random.standard_normal((octave * np.array([height, width]) / grain).astype(int) + 2, np.float32)
        field += cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC) * float(weight)
    cover = ((field - random.uniform(0.2, 1.5)) * random.uniform(2, 8)).clip(0, 1)
    return (image * (1 - random.uniform(0.4, 0.8) * cover[:, :, None])).astype(np.uint8)


EFFECTS = (night, motion_blur, compression, shade)


def weather(image: Image, random: np.random.Generator, chance: float) -> Image:
    """Apply each effect with that `chance`."""
    for effect in EFFECTS:
        if random.random() < chance:
            image = effect(image, random)
    return image
