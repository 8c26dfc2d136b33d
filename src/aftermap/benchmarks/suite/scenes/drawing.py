"""Drawing a scene of any family."""

import importlib
import random

from aftermap.benchmarks.suite.scenes.scene import Scene


def draw_scene(family: str, seed: int) -> Scene:
    """Each family is a module of this folder, with `draw(rng)`."""
    scene: Scene = importlib.import_module(f"{__package__}.{family}").draw(random.Random(seed))
    return scene
