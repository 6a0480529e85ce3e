# Every parameter, at its default. Copy it, edit it, and pass it as params_file:=FILE.
# `auto` leaves the choice to the model or the source.
/**:
  ros__parameters:
    # An image, folder, video or bag; a V4L2 device or its number; a URL; a GStreamer pipeline; or flight[:IMAGE]
    source: ""
    # A model folder, a shipped model's name, or an Ultralytics .onnx export
    model: visdrone-n
    # auto takes the first that is installed and has its hardware (one of auto, tensorrt, cuda, openvino, onnxruntime)
    backend: auto
    # auto is FP16 on a GPU, bfloat16 under OpenVINO on a CPU that has it, and else FP32 (one of auto, fp32, fp16)
    precision: auto
    # Inference threads; 0 uses every core (from 0 to 1024)
    threads: 0
    # Run the model's cascade after its detector
    cascade: true
    # The bag's topic, where it has several of the type
    topic: ""
    # Seconds into a bag or a video at which to start (at least 0)
    start: 0.0
    # Seconds into it at which to stop (at least 0)
    end: auto
    # Take every Nth frame (at least 1)
    every: 1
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
    # Least detector score that reaches the cascade; a lower `confidence` lowers it (from 0 to 1)
    proposal_threshold: 0.03
    # Width of the frames to prepare for; only the aspect matters (from 1 to 32000)
    frame_width: 1920
    # Height of the frames to prepare for (from 1 to 32000)
    frame_height: 1080
    # Least final score (from 0 to 1)
    confidence: auto
    # Overlap above which the weaker of two boxes of one class is dropped (from 0.05 to 1)
    iou: 0.5
    # Most detections per frame (from 1 to 10000)
    max_detections: 2000
    # Most classes that a detection carries (from 1 to 1000)
    hypotheses: 3
    # Report runner-up classes as detections too. Raises AP, but counts objects twice
    multi_label: false
    # Comma-separated classes to report; empty reports all
    classes: ""
    # soft follows every likely branch; hard follows only the best (one of soft, hard)
    routing: soft
    # Most proposals per frame that the cascade examines; this bounds its time (from 0 to 10000)
    budget: 256
    # Another detector's classes in ours, as in `person=pedestrian|people, 2=car`
    class_map: ""
    # Memory for frames that wait for their detections (from 1 to 65536)
    history_megabytes: 256
