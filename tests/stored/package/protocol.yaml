passline: 1
id: PALLETS
revision: A
title: Pallet detection for a forklift (synthetic example)

parties:
  supplier: {name: Example Vision, certificates: ["sha256:bed660323d517cf48a5e545b41fdba811e561f02bb6b5e13c3c09306eae9ddb5"]}
  oem: {name: Example Motors, certificates: ["sha256:d2e5471a5941b2bd34140dceca2ec861ce54e26b65754c3b2c40fccb126bee9a"]}

test_set:
  name: Synthetic pallets
  description: 120 synthetic frames with one pallet each. There are no images.
  sampling: Computed by a script.
  digest: "sha256:85a98cf976a75b1028defdd3156058836cf560ed9efc6d81f6f4f805b9b953f9"
  held_by: Example Motors

method: {toolkit: pycocotools 2.0.11, integration: 101-point}
configuration: {min_score: 0.05, nms_iou: 0.5, max_detections: 100}

classes:
  pallet: {iou: 0.5}

operating_points:
  deployed: {score: 0.5}

decision: {rule: confidence-bound, confidence: 95%, independent_unit: frame, attempts: 2}

requirements:
  R1: {text: Pallets are found.}
  R2: {text: What is reported is a pallet.}

clauses:
  C1: {verifies: [R1], metric: recall, class: pallet, at: deployed, at_least: 90%}
  C2: {verifies: [R2], metric: precision, class: pallet, at: deployed, at_least: 90%}
