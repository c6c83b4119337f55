model: {name: synthetic-pallet-detector, version: "1.1", digest: "sha256:b05e244762b1e472be89a93800cc3ee326743cecb55984bf12813addb8de66d0"}
configuration: {min_score: 0.05, nms_iou: 0.5, max_detections: 100}
frames_processed: 120
