# The limits are made up for a test.
passline: 1
id: KITTI-PEDESTRIANS
revision: A
title: Pedestrians in 3D, by distance

test_set:
  name: Part of the KITTI object validation split
  description: Frames from 11 drives. Labelled by the KITTI team.
  sampling: The split's frames from these drives. Frames of one drive show the same people many times.

method: {toolkit: kitti, integration: 40-point}
configuration: {min_score: 0.01, nms_iou: none, max_detections: 100}

classes:
  pedestrian:
    iou_3d: 0.25
    stricter: {iou_3d: 0.5, where: {box.range: {below: 10}}}
    labels: [Pedestrian, Person_sitting]
    tolerance: 0.3 m
    because: The planner needs near people placed more exactly than far ones.
other_classes: out-of-scope

operating_points:
  deployed: {score: 0.5}

strata:
  distance:
    near: {box.range: {below: 15}}
    middle: {box.range: {from: 15, below: 30}}
    far: {box.range: {from: 30, to: 50}}

exclusions:
  - where: {box.range: {above: 50}}
    because: The function does not act beyond 50 m.
    detections: true
  - where: {object.class: Person_sitting}
    because: People who sit are neither demanded nor held against the detector.

decision: {rule: confidence-bound, confidence: 95%, independent_unit: frame.sequence}

requirements:
  G1: {text: The vehicle does not run into pedestrians., source: "ISO 21448:2022, 6.1"}
  R1: {text: Pedestrians within 50 m are detected., derived_from: [G1]}
  R2: {text: A detected pedestrian is placed within 0.3 m., derived_from: [G1]}
  R3: {text: False pedestrians are rare., derived_from: [G1]}

clauses:
  C1: {verifies: [R1], metric: recall, class: pedestrian, at: deployed, where: {distance: near}, at_least: 90%}
  C2: {verifies: [R1], metric: recall, class: pedestrian, at: deployed, for_each: [distance], at_least: 60%}
  C3: {verifies: [R2], metric: error_quantile, class: pedestrian, at: deployed, quantile: 90%, at_most: 0.3 m}
  C4: {verifies: [R3], metric: false_positives_per_frame, class: pedestrian, at: deployed, at_most: 1, burst: 200}
  C5: {metric: ap, class: pedestrian, iou: 0.5, for_each: [distance], at_least: 50%, informative: true}
