"""Write schemas/ from the models."""

import json
from pathlib import Path

from wardstream.topics.schemas import published_schemas

FOLDER = Path(__file__).parent.parent / "schemas"

if __name__ == "__main__":
    for name, schema in published_schemas().items():
        (FOLDER / name).write_text(json.dumps(schema, indent=2) + "\n")
