# Every parameter, at its default. Copy it, edit it, and pass it as params_file:=FILE.
# `auto` leaves the choice to the model or the source.
/**:
  ros__parameters:
    # An image, folder, video or bag; a V4L2 device or its number; a URL; a GStreamer pipeline; or flight[:IMAGE]
    source: ""
    # A model folder, a shipped model's name, or an Ultralytics .onnx export
    model: visdrone-edge
    # auto takes the first that is installed and has its hardware (one of auto, tensorrt, cuda, openvino, onnxruntime)
    backend: auto
    # auto is fp16 on a GPU. On a CPU it is int8 where that loses at most 1 AP50 and is faster, and else bf16, which is FP32 unless both the CPU and the back end have bfloat16 (one of auto, fp32, bf16, fp16, int8)
    precision: auto
    # Inference threads; 0 uses every core (from 0 to 1024)
    threads: 0
    # Run the model's cascade after its detector
    cascade: true
    # Follow objects between frames; auto does so for video and cameras, not for stills or arrays
    track: auto
    # The bag's topic, where it has several of the type
    topic: ""
    # Seconds into a bag or a video at which to start (at least 0)
    start: 0.0
    # Seconds into it at which to stop (at least 0)
    end: auto
    # Take every Nth frame (at least 1)
    every: 1
    # Invert mono16 images, for a thermal camera whose counts fall with heat
    black_hot: false
    # Configure and activate without waiting for a lifecycle manager
    autostart: true
    # Frames a second for files; auto is a recording's own rate, and 5 for stills (from 0.01 to 1000)
    rate: auto
    # Start files again at their end
    loop: true
    # The optical frame in the headers
    frame_id: camera_optical_frame
    # A camera_calibration YAML file; it is rescaled to the frames
    calibration: ""
    # Horizontal degrees, where there is no calibration file (from 1 to 179)
    field_of_view: auto
    # Seconds from exposure to arrival, taken off each stamp (from 0 to 10)
    capture_latency: 0.0
    # Seconds without a frame before a stream is reopened (from 0.1 to 600)
    timeout: 5.0
    # Long side that frames are scaled to; time grows with its square (from 32 to 4096)
    size: auto
    # Also detect in overlapping tiles, where a frame is larger than one
    tiles: false
    # A tile is scaled by this; its long side is `size` over it (from 0.1 to 4)
    tile_scale: 1.0
    # Least score for which the detector makes a box. auto is `confidence`, and at most 0.05 before a cascade or a tracker (from 0 to 1)
    proposal_threshold: auto
    # Width of the frames to prepare for; only the aspect matters (from 1 to 32000)
    frame_width: 1920
    # Height of the frames to prepare for (from 1 to 32000)
    frame_height: 1080
    # Least final score (from 0 to 1)
    confidence: auto
    # Overlap above which the weaker of two boxes of like classes is dropped (from 0.05 to 1)
    iou: 0.5
    # Most detections per frame or tile (from 1 to 10000)
    max_detections: 2000
    # Most classes that a detection carries (from 1 to 1000)
    hypotheses: 3
    # Report runner-up classes as detections too. Raises AP, but counts objects twice
    multi_label: false
    # Comma-separated classes to report; empty reports all
    classes: ""
    # soft follows every likely branch; hard follows only the best (one of soft, hard)
    routing: soft
    # Most proposals per frame or tile that the cascade examines, the most doubtful first (from 0 to 10000)
    budget: 128
    # Another detector's classes in ours, as in `person=pedestrian|people, 2=car`
    class_map: ""
    # Memory for frames that wait for their detections (from 1 to 65536)
    history_megabytes: 256
    # Seconds that a track is kept while its object is not seen (from 0 to 600)
    track_memory: 2.0
    # Metres from the airframe's origin forward to the camera (from -100 to 100)
    mount_x: 0.0
    # Metres to the left (from -100 to 100)
    mount_y: 0.0
    # Metres up (from -100 to 100)
    mount_z: 0.0
    # Degrees about the camera's line of sight (from -360 to 360)
    mount_roll: 0.0
    # Degrees down from ahead; 90 looks straight down, with the nose at the picture's top (from -360 to 360)
    mount_pitch: 90.0
    # Degrees to the left of ahead (from -360 to 360)
    mount_yaw: 0.0
    # What the yaw on `gimbal` counts from. Its attitude then replaces the mount's angles (one of none, heading, north)
    gimbal: none
    # The ground's z in the world frame, in metres (from -100000 to 100000)
    ground_height: 0.0
    # Standard deviation of that height (from 0 to 10000)
    ground_error: 1.0
    # Standard deviation of the camera's position on each axis, in metres (from 0 to 10000)
    position_error: 1.5
    # Standard deviation of its attitude about each axis, in degrees (from 0 to 90)
    attitude_error: 1.0
    # The frame, with z up, in which TF is asked for the camera's pose
    world_frame: map
    # Seconds from a frame's stamp within which there must be a pose (from 0 to 10)
    pose_tolerance: 0.1
    # A file to append each confirmed track to, as a line of GeoJSON
    log_file: ""
    # Most kbit/s on `annotated/compressed`; frames are skipped to keep to it (from 1 to 1000000)
    link_kbits: 800.0
    # Width of its pictures (from 16 to 8192)
    link_width: 640
