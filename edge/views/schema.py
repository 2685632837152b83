"""The messages' JSON Schema. Renew the published one with `python -m edge.views.schema > docs/messages.schema.json`."""

import json

from edge.messages import MESSAGE


def schema_text() -> str:
    schema = MESSAGE.json_schema()
    for definition in schema["$defs"].values():
        # They have defaults in Python, and are always on the wire.
        definition["required"] += [name for name in ("v", "type") if name in definition["properties"]]
    heading = {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "wearable-edge message"}
    return json.dumps(heading | schema, indent=2)


if __name__ == "__main__":
    print(schema_text())
