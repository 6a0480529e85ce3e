"""Ground positions, against ones worked out by trigonometry."""

import json
import math

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from hierlight_core import Detections
from hierlight_core.geometry.camera import Intrinsics, Pose
from hierlight_core.geometry.ground import locate, shifted
from hierlight_core.geometry.poses import PoseHistory, camera_pose
from hierlight_core.options import GroundOptions, MountOptions
from hierlight_core.tracking.finds import Finds

CAMERA = Intrinsics.from_field_of_view(2000, 1000, 90)  # a focal length of 1000
ABOVE = np.array([100.0, 200, 60])


def turned(roll=0, pitch=0, yaw=0):
    return Rotation.from_euler("xyz", [roll, pitch, yaw], degrees=True)


def at(x, y):
    return np.array([[x - 5, y - 5, x + 5, y + 5]], np.float32)


def place(pixel, body, camera=CAMERA, ground=None, **mount):
    return locate(at(*pixel), camera, camera_pose(ABOVE, body, MountOptions(**mount), None), ground or GroundOptions())


def test_looking_down_and_heading_east_the_pictures_top_is_east_and_its_right_is_south():
    np.testing.assert_allclose(place((1500, 250), turned()).positions, [[115, 170, 0]], atol=1e-6)


def test_at_45_degrees_heading_north():
    dip = math.radians(45) + math.atan(0.2)
    north = 60 / math.tan(dip)
    depth = (north + 60) / math.sqrt(2)  # along the optical axis
    np.testing.assert_allclose(
        place((1300, 700), turned(yaw=90), mount_pitch=45).positions, [[100 + 0.3 * depth, 200 + north, 0]], atol=1e-6
    )


def test_a_fixed_mount_banks_with_the_airframe_and_a_gimbal_does_not():
    banked = turned(roll=20, yaw=90)  # right wing down, so the belly points west
    np.testing.assert_allclose(
        place((1000, 500), banked).positions, [[100 - 60 * math.tan(math.radians(20)), 200, 0]], atol=1e-6
    )
    for reference, body in (("heading", banked), ("north", turned(roll=20, yaw=-30))):
        pose = camera_pose(ABOVE, body, MountOptions(gimbal=reference), turned(pitch=45, yaw=90))
        np.testing.assert_allclose(
            locate(at(1000, 500), CAMERA, pose, GroundOptions()).positions, [[40, 200, 0]], atol=1e-6
        )


def test_the_mounts_offset_and_the_grounds_height_count():
    places = place((1500, 500), turned(yaw=90), ground=GroundOptions(ground_height=19), mount_x=2, mount_z=-1)
    np.testing.assert_allclose(places.positions, [[120, 202, 19]], atol=1e-6)


def test_distortion_is_undone_in_the_corner_of_a_wide_lens():
    x, y = 0.9, 0.45
    squared = x * x + y * y
    factor = 1 - 0.25 * squared + 0.06 * squared**2
    lens = Intrinsics(2000, 1000, CAMERA.matrix, (-0.25, 0.06, 0, 0, 0))
    places = place((1000 + 1000 * x * factor, 500 + 1000 * y * factor), turned(), camera=lens)
    np.testing.assert_allclose(places.positions, [[100 - 60 * y, 200 - 60 * x, 0]], atol=0.02)


def test_the_sky_and_the_horizon_have_no_place():
    pose = camera_pose(ABOVE, turned(), MountOptions(mount_pitch=0), None)
    assert locate(
        np.vstack([at(1000, 100), at(1000, 505), at(1000, 900)]), CAMERA, pose, GroundOptions()
    ).rows.tolist() == [2]
    assert not len(locate(at(1000, 900), CAMERA, pose, GroundOptions(ground_height=70)).rows)


def test_the_covariance_matches_a_simulation():
    random, pose = np.random.default_rng(0), camera_pose(ABOVE, turned(), MountOptions(mount_pitch=45), None)
    samples = []
    for noise in random.normal(size=(3000, 7)):
        noisy = Pose(
            pose.position + 1.5 * noise[:3],
            Rotation.from_rotvec(math.radians(1) * noise[3:6]).as_matrix() @ pose.rotation,
        )
        samples.append(locate(at(1400, 400), CAMERA, noisy, GroundOptions(ground_height=noise[6])).positions[0])
    np.testing.assert_allclose(
        locate(at(1400, 400), CAMERA, pose, GroundOptions()).covariances[0],
        np.cov(np.transpose(samples)),
        rtol=0.12,
        atol=0.1,
    )


def test_poses_are_interpolated_the_short_way_and_a_stale_one_is_refused():
    history = PoseHistory()
    history.add(10.0, (0, 0, 0), turned(yaw=170).as_quat())
    history.add(10.2, (4, 0, 0), turned(yaw=-170).as_quat())
    history.add(10.3, (9, 9, 9), (0, 0, 0, 0))
    position, rotation = history.at(10.05, 0.1)
    assert (position[0], rotation.as_euler("xyz", degrees=True)[2]) == pytest.approx((1, 175))
    assert history.at(10.35, 0.1) is None
    assert history.at(9.8, 0.1) is None


def test_metres_become_degrees():
    # At 45° on WGS 84, a degree is 78,847 m of longitude and 111,132 m of latitude.
    assert shifted(7, 45, 78.847, -111.132) == pytest.approx((7.001, 44.999), abs=1e-7)


def test_the_log_gets_each_confirmed_track_once_with_its_best_crop_and_mends_a_torn_line(tmp_path):
    log = tmp_path / "finds.geojsonl"
    log.write_text('{"type": "Fea')
    finds, places = Finds(log), place((1500, 250), turned())
    for step, score in enumerate([0.5, 0.6, 0.5, 0.5, 0.9, 0.5]):
        corners = np.vstack([at(50, 50), at(20, 20)])
        found = Detections(corners, np.full((2, 1), score, np.float32), ("car",), np.array([7, 100 + step]))
        finds.update(1000 + step / 2, np.full((99, 99, 3), 40 * step, np.uint8), found, places, lambda _: (7.0, 45.0))
    _, line = log.read_text().splitlines()  # before it is closed, as a power loss would leave it
    finds.close()
    feature = json.loads(line)
    assert len(log.read_text().splitlines()) == 2
    assert feature["geometry"] == {"type": "Point", "coordinates": [7, 45]}
    assert [feature["properties"][key] for key in ("time", "track_id", "class", "position")] == [
        1000,
        7,
        "car",
        [115, 170, 0],
    ]
    assert cv2.imread(str(tmp_path / feature["properties"]["crop"])).mean() == pytest.approx(160, abs=1)
