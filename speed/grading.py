"""CPU time to grade 1,000 footprints: with an empty cache, and in a second round.

python speed/grading.py
"""

import json
import os
import tempfile
import time
from pathlib import Path

from aftermap.api.damage_mapping import map_damage
from aftermap.perception.grading.labels import labels_text

FOOTPRINTS = 1000


def main() -> None:
    folder = Path(os.getenv("AFTERMAP_TEST_DATA", "../shared/data")) / "xbd" / "post_1024"
    with tempfile.TemporaryDirectory() as name:
        scratch, images, truth = Path(name), [], dict[str, str]()
        os.environ["AFTERMAP_CACHE"] = str(scratch / "cache")
        for path in sorted((folder / "labels").glob("palu*post*")):
            document = json.loads(path.read_text())
            if drawn := document["features"]["xy"][: FOOTPRINTS - len(truth)]:
                truth |= {x["properties"]["uid"]: x["properties"]["subtype"] for x in drawn}
                (scratch / path.name).write_text(json.dumps(document | {"features": {"xy": drawn}}))
                images.append(folder / "images" / f"{path.stem}.jpg")
        (labels := scratch / "labels.csv").write_text(labels_text([], dict(sorted(truth.items())[:40])))
        seconds = []
        for _ in range(2):
            start = time.process_time()
            map_damage(images, [scratch / f"{x.stem}.json" for x in images], scratch / "out.geojson", labels=labels)
            seconds.append(time.process_time() - start)
    print(f"{len(truth)} footprints: {seconds[0]:.1f} CPU-s, then {seconds[1]:.1f} ({seconds[0] / seconds[1]:.0f}x)")


if __name__ == "__main__":
    main()
