"""The parts of an ASAM OpenLABEL 1.0 document that passline reads."""

from typing import Annotated, Any

from msgspec import Meta, Struct, field


class Value(Struct):
    val: Any = None
    name: str = ""


class Values(Struct, kw_only=True):
    num: list[Value] = []
    text: list[Value] = []
    boolean: list[Value] = []

    def by_name(self) -> dict[str, Any]:
        return {own.name: own.val for own in (*self.num, *self.text, *self.boolean) if own.name}


class Shape(Struct, kw_only=True):
    name: str = ""
    coordinate_system: str | None = None
    attributes: Values = field(default_factory=Values)


class Rectangle(Shape):
    val: tuple[float, float, float, float]
    """Centre x, centre y, width, height."""


class Cuboid(Shape):
    val: Annotated[list[float], Meta(min_length=9, max_length=10)] | None
    """Centre; three Euler angles or a quaternion (x, y, z, w); three sizes."""


class ObjectData(Values):
    bbox: list[Rectangle] = []
    cuboid: list[Cuboid] = []
    rbbox: list[Shape] = []
    poly2d: list[Shape] = []
    poly3d: list[Shape] = []
    point2d: list[Shape] = []
    point3d: list[Shape] = []


class Interval(Struct):
    frame_start: int
    frame_end: int


class Appearance(Struct, kw_only=True):
    object_data: ObjectData = field(default_factory=ObjectData)


class Object(Appearance):
    type: str
    coordinate_system: str | None = None
    frame_intervals: list[Interval] = []


class Pose(Struct):
    matrix4x4: Annotated[list[float], Meta(min_length=16, max_length=16)] | None = None
    quaternion: tuple[float, float, float, float] | None = None
    euler_angles: tuple[float, float, float] | None = None
    sequence: str = "ZYX"
    translation: tuple[float, float, float] | None = None


class System(Struct):
    type: str = ""
    parent: str | None = None
    pose_wrt_parent: Pose | None = None


class Transform(Struct):
    src: str
    dst: str
    transform_src_to_dst: Pose


class Stream(Struct):
    uri: str | None = None
    stream_properties: dict[str, Any] = {}


class FrameProperties(Struct):
    timestamp: str | float | None = None
    streams: dict[str, Stream] = {}
    transforms: dict[str, Transform] = {}


class FrameContext(Struct):
    context_data: Values = field(default_factory=Values)


class Context(FrameContext):
    frame_intervals: list[Interval] = []


class Frame(Struct):
    objects: dict[str, Appearance] = {}
    contexts: dict[str, FrameContext] = {}
    frame_properties: FrameProperties = field(default_factory=FrameProperties)


class Scene(Struct):
    objects: dict[str, Object] = {}
    contexts: dict[str, Context] = {}
    frames: dict[int, Frame] = {}
    frame_intervals: list[Interval] = []
    streams: dict[str, Stream] = {}
    coordinate_systems: dict[str, System] = {}


class Document(Struct):
    openlabel: Scene
