# For the synthetic line workload. It names every class and excludes nothing, so that its mAP is the peers' AP.
passline: 1
id: SPEED-LINE
revision: A
title: Speed benchmark, inspection line

test_set: {name: Line workload, description: "Synthetic boxes, in one frame of fifty."}
method: {toolkit: pycocotools 2.0.11, integration: 101-point}
configuration: {min_score: 0, nms_iou: none, max_detections: 100}
decision: {rule: confidence-bound, independent_unit: frame}

classes:
  metal: {labels: [class1], iou: 0.5}
  glass: {labels: [class2], iou: 0.5}
  stone: {labels: [class3], iou: 0.5}
  bone: {labels: [class4], iou: 0.5}

operating_points:
  gate: {score: 0.5}

requirements:
  caught: {text: Foreign objects are caught.}
  spared: {text: Good packs are seldom rejected.}

clauses:
  metal: {verifies: [caught], metric: recall, class: metal, at: gate, at_least: 80%}
  glass: {verifies: [caught], metric: recall, class: glass, at: gate, at_least: 80%}
  rejects: {verifies: [spared], metric: false_reject_rate, class: metal, at: gate, at_most: 0.1%}
