"""The plane that a layer's geometry lives in: longitude and latitude, or an image's pixels."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Frame:
    """WGS84 longitude and latitude, unless `pixels`: then x is an image column and y a row."""

    pixels: bool = False
    pixel_size_m: float | None = None
    shape: tuple[int, int] | None = None

    def __str__(self) -> str:
        if not self.pixels:
            return "map coordinates"
        size = f" {self.shape[1]} x {self.shape[0]}" if self.shape else ""
        scale = f" of {self.pixel_size_m:g} m" if self.pixel_size_m else ""
        return f"a frame of{size} pixels{scale}"

    def matches(self, other: "Frame") -> bool:
        """Whether geometry in the two frames may be laid over each other."""
        known = ((self.shape, other.shape), (self.pixel_size_m, other.pixel_size_m))
        return self.pixels == other.pixels and all(a is None or b is None or a == b for a, b in known)


EARTH = Frame()
