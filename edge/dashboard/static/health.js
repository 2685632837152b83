// A rig's health as readings, and as warnings that say what to do.
const READINGS = [
  ["Camera", "camera", ""],
  ["Frames", "fps", " fps"],
  ["Detector", "detector_fps", " fps"],
  ["Backlog", "backlog", ""],
  ["Latency", "latency_ms", " ms"],
  ["Dropped", "dropped_frames", ""],
  ["Temperature", "temperature_c", " °C"],
  ["Power", "power_w", " W"],
  ["Battery", "battery_percent", "%"],
  ["Backend", "backend", ""],
];

function warningsOf({ health, rejected, status }) {
  const present = status === "online" ? health : null;
  const cameraFails = ["absent", "stalled", "frozen"].includes(present?.camera);
  return [
    cameraFails && `Camera: ${present.camera_problem ?? present.camera}. Check its cable or its address.`,
    present?.throttled && `Slowed down: ${present.throttled}.`,
    present?.outbox_problem && `Outbox: ${present.outbox_problem}. Check the rig's disk.`,
    present?.shed > 0 && `A full outbox discarded ${present.shed} events. Raise outbox.max_mb on the rig.`,
    rejected > 0 && `Malformed messages ignored: ${rejected}. The dashboard's log describes the first.`,
  ].filter(Boolean);
}

function showHealth(rig) {
  const known = READINGS.filter(([, field]) => rig.health && rig.health[field] !== null);
  const reading = ([name, field, unit]) => h("div", {}, h("dt", {}, name), h("dd", {}, `${rig.health[field]}${unit}`));
  fill($("health"), known.map(reading));
  fill($("warnings"), warningsOf(rig).map((warning) => h("li", {}, warning)));
}
