"""Small synthetic KITTI, nuScenes and Waymo files."""

import json
import math


def kitti_row(kind="Car", at=0, *, score=None, height=50, occlusion=0, truncation=0, alpha=0):
    """Boxes with different `at` lie apart, in the image and in space."""
    box = f"{100 * at} 100 {100 * at + 80} {100 + height}"
    row = f"{kind} {truncation} {occlusion} {alpha} {box} 1.5 1.6 4 {10 * at} 1.7 20 0.3"
    return row if score is None else f"{row} {score}"


def write_texts(folder, rows_by_name):
    folder.mkdir()
    for name, rows in rows_by_name.items():
        (folder / f"{name}.txt").write_text("".join(f"{row}\n" for row in rows))
    return folder


def write_json(path, content):
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(content))
    return path


def about_z(yaw):
    return [math.cos(yaw / 2), 0, 0, math.sin(yaw / 2)]


def nuscenes_box(name, x, y=0.0, *, sample="s1", yaw=0.0, **more):
    placed = {"translation": [x, y, 1], "size": [2, 4, 1.5], "rotation": about_z(yaw), "velocity": [0, 0]}
    return {"sample_token": sample, **placed, "detection_name": name, "attribute_name": "", **more}


def write_nuscenes(folder, labels, results, **sample):
    """Every sample has the vehicle at the origin and no racks, unless `sample` says otherwise."""
    pose = {"ego_translation": [0, 0, 0], "ego_rotation": about_z(0), "bicycle_racks": [], **sample}
    write_json(folder / "samples.json", dict.fromkeys(labels, pose))
    return write_json(folder / "gt.json", labels), write_json(folder / "found.json", {"meta": {}, "results": results})


def write_waymo(path, *boxes):
    usual = {"frame": "f", "type": "VEHICLE", "center_x": 20, "center_y": 0, "center_z": 1}
    rows = [usual | {"length": 4, "width": 2, "height": 2, "heading": 0} | box for box in boxes]
    path.write_text("\n".join(",".join(map(str, cells)) for cells in (rows[0], *(row.values() for row in rows))))
    return path
