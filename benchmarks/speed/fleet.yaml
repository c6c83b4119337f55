# 48 cells on the synthetic fleet workload. peer_cells.py gets the same counts from a peer: change both together.
passline: 1
id: SPEED-FLEET
revision: A
title: Speed benchmark, road users

test_set: {name: Fleet workload, description: "Synthetic boxes, in clips of 100 frames."}
method: {toolkit: pycocotools 2.0.11, integration: 101-point}
configuration: {min_score: 0, nms_iou: none, max_detections: 300}
decision: {rule: confidence-bound, independent_unit: frame.sequence}

classes:
  car: {labels: [class1], iou: 0.7}
  walker: {labels: [class2], iou: 0.5}
  rider: {labels: [class3], iou: 0.5}
other_classes: out-of-scope
exclusions:
  - {where: {object.distance: {above: 100}}, because: The sensor is not rated beyond 100 m.}

operating_points:
  shipped: {score: 0.4}

strata:
  range:
    near: {object.distance: {below: 30}}
    middle: {object.distance: {from: 30, below: 60}}
    far: {object.distance: {from: 60}}
  light: {day: {frame.light: day}, dusk: {frame.light: dusk}, night: {frame.light: night}}
  weather: {clear: {frame.weather: clear}, rain: {frame.weather: rain}, fog: {frame.weather: fog}}

requirements:
  found: {text: Road users are found in all conditions.}
  quiet: {text: Most reported walkers are real.}

clauses:
  walkers: {verifies: [found], metric: recall, class: walker, at: shipped, for_each: [range, light, weather], at_least: 60%}
  cars: {verifies: [found], metric: recall, class: car, at: shipped, for_each: [range, light], at_least: 60%}
  riders: {verifies: [found], metric: recall, class: rider, at: shipped, where: {range: near}, for_each: [weather], at_least: 80%}
  real: {verifies: [quiet], metric: precision, class: walker, at: shipped, for_each: [light, weather], at_least: 60%}
