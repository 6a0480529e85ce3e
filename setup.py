"""One distribution holds both packages, so that colcon and pip install the same thing."""

from pathlib import Path

from setuptools import find_packages, setup

NAME = "hierlight_ros"
NODES = (
    "camera_node",
    "detector_node",
    "stage_node",
    "tracker_node",
    "locator_node",
    "visualizer_node",
    "pipeline_node",
)
HERE = Path(__file__).resolve().parent


def requirements(group: str) -> list[str]:
    lines = (HERE / "requirements" / f"{group}.txt").read_text().splitlines()
    return [line for line in lines if line and not line.startswith("#")]


def shared(folder: str) -> tuple[str, list[str]]:
    return f"share/{NAME}/{folder}", sorted(f"{folder}/{path.name}" for path in (HERE / folder).glob("*.*"))


setup(
    name=NAME,
    version="0.1.0",
    description="Small-object detection for drones: HierLight-YOLO and a synthesised class cascade, for ROS 2",
    license="AGPL-3.0-only",
    python_requires=">=3.10",
    packages=find_packages(include=["hierlight_*"]),
    package_data={
        "hierlight_core": ["networks/architectures/*", "training/recipes/*", "pretrained/*/*"],
        NAME: ["*.xml"],
    },
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        shared("launch"),
        shared("config"),
    ],
    install_requires=requirements("run"),
    extras_require={"train": requirements("train"), "gpu": requirements("gpu"), "test": requirements("test")},
    entry_points={
        "console_scripts": [
            "hierlight = hierlight_core.cli:main",
            "replay_node = hierlight_ros.replay:main",
            *(f"{node} = hierlight_ros.container:{node}" for node in NODES),
        ]
    },
    zip_safe=False,
)
