"""What can stop pages from being made."""

from passline.base.errors import Refusal


class CannotRender(Refusal):
    """This machine lacks a library or a font. The documents themselves may be sound."""
