"""Pixel encodings, files, streams and the virtual camera."""

import contextlib
import http.server
import io
import threading
import time

import cv2
import numpy as np
import PIL.Image
import pytest
from support import DATA, Stream, needs_data, write_visdrone

from hierlight_core import Detections, HierLightError
from hierlight_core.frames.encodings import ENCODINGS, to_bgr
from hierlight_core.frames.flight import Flight, FlightPlan, Ground
from hierlight_core.frames.images import decode_image
from hierlight_core.frames.sources import open_source

B, G, R = 40, 120, 200
Y, U, V = 132, 81, 169  # the same colour by BT.601
SAMPLES = {  # the rows of a 4×4 picture
    "bgr8": [[B, G, R] * 4] * 4,
    "8UC3": [[B, G, R] * 4] * 4,
    "rgb8": [[R, G, B] * 4] * 4,
    "bgra8": [[B, G, R, 9] * 4] * 4,
    "rgba8": [[R, G, B, 9] * 4] * 4,
    "yuv422": [[U, Y, V, Y] * 2] * 4,
    "yuv422_yuy2": [[Y, U, Y, V] * 2] * 4,
    "nv12": [[Y] * 4] * 4 + [[U, V] * 2] * 2,
    "nv21": [[Y] * 4] * 4 + [[V, U] * 2] * 2,
    "bayer_rggb8": [[R, G] * 2, [G, B] * 2] * 2,
    "bayer_bggr8": [[B, G] * 2, [G, R] * 2] * 2,
    "bayer_gbrg8": [[G, B] * 2, [R, G] * 2] * 2,
    "bayer_grbg8": [[G, R] * 2, [B, G] * 2] * 2,
}


@pytest.mark.parametrize("padding", [0, 5])
@pytest.mark.parametrize("encoding", SAMPLES)
def test_each_encoding_gives_the_colour_that_it_spells(encoding, padding):
    rows = np.pad(np.array(SAMPLES[encoding], np.uint8), [(0, 0), (0, padding)])
    image = to_bgr(rows.tobytes(), encoding, 4, 4, rows.shape[1])
    np.testing.assert_allclose(image, np.full((4, 4, 3), [B, G, R]), atol=3)


@pytest.mark.parametrize("encoding", ["mono8", "8UC1"])
def test_grey_fills_all_three_channels(encoding):
    assert to_bgr(bytes([7, 9, 0, 0]), encoding, 2, 1, 4).tolist() == [[[7] * 3, [9] * 3]]


@pytest.mark.parametrize("order", "<>")
def test_a_hot_spot_does_not_flatten_a_thermal_image(order):
    counts = np.tile(np.linspace(7800, 8300, 640), (512, 1)).astype(f"{order}u2")
    counts[100:108, 100:108] = 30000
    image = to_bgr(counts.tobytes(), "mono16", 640, 512, 1280, big_endian=order == ">")
    np.testing.assert_allclose(image[0, :, 0], np.linspace(0, 255, 640), atol=2)
    inverted = to_bgr(counts.tobytes(), "mono16", 640, 512, 1280, big_endian=order == ">", black_hot=True)
    np.testing.assert_array_equal(inverted, 255 - image)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((bytes(47), "bgr8", 4, 4, 12), "short buffer"),
        ((bytes(48), "bgr8", 4, 4, 4), "step is 4"),
        ((b"", "bgr8", 0, 0, 0), "0×0"),
        ((bytes(64), "32FC1", 4, 4, 16), "unknown encoding"),
        ((b"", "mono8", 20000, 20000, 20000), "over the limit"),
    ],
)
def test_a_malformed_image_is_refused_with_its_cause(arguments, cause):
    with pytest.raises(HierLightError, match=cause):
        to_bgr(*arguments)


@pytest.mark.parametrize("suffix", [".jpg", ".png"])
def test_a_truncated_file_is_refused_in_silence(street, suffix, capfd):
    content = cv2.imencode(suffix, street.image)[1].tobytes()
    with pytest.raises(HierLightError, match=r"photo: .*truncated"):
        decode_image(content[: len(content) // 2], "photo")
    assert not capfd.readouterr().err


@pytest.mark.parametrize("kind", ["JPEG", "MPO"])
def test_a_photo_may_have_a_thumbnail_and_a_trailer_but_not_lack_its_end(street, kind):
    file, photo = io.BytesIO(), PIL.Image.fromarray(street.image)
    thumbnail = cv2.imencode(".jpg", street.image[:8, :8])[1].tobytes()
    second = {"save_all": True, "append_images": [photo.resize((8, 8))]} if kind == "MPO" else {}
    photo.save(file, kind, exif=PIL.Image.Exif().tobytes() + thumbnail, **second)
    assert decode_image(file.getvalue() + b"\xff\xda a phone's clip", "photo").shape == street.image.shape
    with pytest.raises(HierLightError, match="truncated"):
        decode_image(file.getvalue()[: file.tell() // 2], "photo")


def test_a_photo_is_turned_as_its_exif_says():
    exif, file = PIL.Image.Exif(), io.BytesIO()
    exif[0x0112] = 6
    PIL.Image.new("RGB", (30, 20)).save(file, "JPEG", exif=exif)
    assert decode_image(file.getvalue(), "photo").shape == (30, 20, 3)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp", ".bmp"])
def test_a_damaged_image_decodes_or_gets_a_clear_error(street, suffix):
    random, whole, refused = np.random.default_rng(0), cv2.imencode(suffix, street.image[:40, :60])[1].ravel(), 0
    for _ in range(200):
        content = whole[: random.choice([len(whole), random.integers(1, len(whole))])].copy()
        content[random.integers(min(len(content), random.choice([40, 10**6])), size=2)] = random.integers(256, size=2)
        try:
            image = decode_image(content.tobytes(), "photo")
            assert (image.dtype, image.shape[2]) == (np.uint8, 3)
        except HierLightError:
            refused += 1
    assert refused


def test_any_raw_image_converts_or_gets_a_clear_error():
    random, converted = np.random.default_rng(0), 0
    for encoding in random.choice(list(ENCODINGS), 3000):
        width, height, step = random.integers(0, [7, 7, 50]).tolist()
        with contextlib.suppress(HierLightError):
            data = random.bytes(int(step * height * random.choice([1, 1.5, 0.9])))
            assert to_bgr(data, encoding, width, height, step, random.random() < 0.5).shape == (height, width, 3)
            converted += 1
    assert converted > 300


def test_an_oversized_file_is_refused_from_its_header():
    file = io.BytesIO()
    PIL.Image.new("1", (10_000, 9_000)).save(file, "PNG")
    with pytest.raises(HierLightError, match="over the limit"):
        decode_image(file.getvalue()[:200], "photo")


@needs_data
def test_a_videos_times_rise_to_its_last_frame():
    video = open_source(str(DATA / "video" / "person12_1.mp4"))
    times = [frame.seconds for frame in video.frames(pytest.fail)]
    np.testing.assert_allclose(np.diff(times), 1 / video.rate, rtol=0.01)


def test_a_stream_is_drained_for_a_slow_reader_and_reopened_when_it_ends():
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Stream) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        with contextlib.closing(open_source(f"http://127.0.0.1:{server.server_port}/")) as source:
            faults, names = [], []
            for frame in source.frames(faults.append):
                names.append(frame.name)
                if frame.name > 110:
                    break
                time.sleep(0.2)
        server.shutdown()
    assert len(names) < 60
    assert "reopening" in str(faults[0])


def test_a_stream_that_never_answers_times_out_without_showing_its_password():
    with http.server.HTTPServer(("127.0.0.1", 0), Stream) as server, pytest.raises(HierLightError) as refusal:
        open_source(f"rtsp://pilot:secret@127.0.0.1:{server.server_port}/live", timeout=0.3)
    assert str(refusal.value).startswith(f"rtsp://127.0.0.1:{server.server_port}/live: cannot be opened")


@pytest.mark.skipif(not cv2.videoio_registry.hasBackend(cv2.CAP_GSTREAMER), reason="pip's OpenCV has no GStreamer")
@pytest.mark.parametrize("pixels", ["", "BGR", "BGRx", "RGB", "NV12", "I420", "UYVY", "GRAY8", "GRAY16_LE"])
def test_a_gstreamer_pipeline_may_end_in_any_raw_format(pixels):
    caps = "video/x-raw,width=70,height=48" + (f",format={pixels}" if pixels else "")
    with contextlib.closing(open_source(f"videotestsrc is-live=true pattern=smpte100 ! {caps} ! appsink")) as source:
        image = next(source.frames(pytest.fail)).image
    assert (image.shape, image.dtype) == ((48, 70, 3), np.uint8)
    white_red_blue = [[255] * 3, [76] * 3, [29] * 3] if "GRAY" in pixels else [[255] * 3, [0, 0, 255], [255, 0, 0]]
    np.testing.assert_allclose(image[10, [5, 55, 65]], white_red_blue, atol=30)


def test_a_gstreamer_pipeline_needs_an_appsink():
    with pytest.raises(HierLightError, match="must end in appsink"):
        open_source("videotestsrc ! autovideosink")


@pytest.mark.parametrize("tilt", [0, 30])
def test_the_virtual_cameras_boxes_lie_on_what_it_shows(tilt):
    image = np.zeros((1000, 1000, 3), np.uint8)
    image[380:410, 520:580] = 255
    objects = Detections.from_labels(np.array([[0, 0, 5, 5], [520, 380, 580, 410]], np.float32), [0, 0], 1.0, ("car",))
    flight = Flight(Ground(image, objects, 0.1), FlightPlan(yaw_rate=20, tilt=tilt, altitude=20, field_of_view=100))
    for frame in map(flight.frame, (25, 35, 42)):
        x, y, width, height = cv2.boundingRect((frame.image[:, :, 0] > 127).astype(np.uint8))
        assert frame.truth.track_ids.tolist() == [2]
        np.testing.assert_allclose(frame.truth.boxes[0], [x, y, x + width, y + height], atol=3)


def test_the_virtual_camera_flies_over_a_labelled_image(tmp_path):
    write_visdrone(tmp_path, {"a": (np.zeros((600, 1100, 3), np.uint8), "550,280,40,20,1,4,0,0")})
    frame = open_source(f"flight:{tmp_path}/images/a.png").frame(40)
    np.testing.assert_allclose(frame.pose.position, [0, 0, 52], atol=1e-9)
    pixels_per_metre = 640 / np.tan(np.radians(30)) / 52  # the label is 4 m by 2 m, north-east of the origin
    expected = [640, 360 - 2 * pixels_per_metre, 640 + 4 * pixels_per_metre, 360]
    np.testing.assert_allclose(frame.truth.boxes[0], expected, atol=0.01)
