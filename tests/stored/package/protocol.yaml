passline: 1
id: PALLETS
revision: A
title: Pallet detection for a forklift (synthetic example)

parties:
  supplier: {name: Example Vision, certificates: ["sha256:43eb49d11cade35d2000e7b5b1515804dc76f491cdb47f331edfe6e2a74ee7be"]}
  oem: {name: Example Motors, certificates: ["sha256:90260e643e088b209375c2c37683d1d0f7411e6f4e36d1825f871d07099906d2"]}

test_set:
  name: Synthetic pallets
  description: 120 synthetic frames with one pallet each. There are no images.
  sampling: Computed by a script.
  digest: "sha256:7737646b73af2e53580f27d528ae49e29da4c3bba1a7d9207834df8a55252718"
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
