"""Everything that runs on the rig."""

import os

# OpenVINO reports usage to a third party as it is imported, unless this is set first.
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
