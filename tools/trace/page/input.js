// Buttons, keys, the mouse and fingers, and the page's start.

// Each has a button and a key.
const actions = [
  ["back", "ArrowLeft", () => step(-1)],
  ["step", "ArrowRight", () => step(1)],
  ["play", " ", togglePlay],
  ["zoom-in", "+", () => zoom(0.5)],
  ["zoom-out", "-", () => zoom(2)],
  ["whole", "0", showWholeRun],
];
const keys = {
  ...Object.fromEntries(actions.map(([, key, act]) => [key, act])),
  "=": () => zoom(0.5), // "+" without Shift
  a: () => moveSelection(-1, 0),
  d: () => moveSelection(1, 0),
  w: () => moveSelection(0, -1),
  s: () => moveSelection(0, 1),
  Enter: () => toggleCollective(view.selected),
  "[": () => show(view.start - view.span / 4, view.span),
  "]": () => show(view.start + view.span / 4, view.span),
};
for (const [id, , act] of actions) byId(id).onclick = act;
onkeydown = (event) => {
  const pressesAControl = [" ", "Enter"].includes(event.key) && event.target.matches("button, input, summary");
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  if (!keys[key] || pressesAControl || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  // Or Enter would press the button that was used last.
  if ("wasd".includes(key)) canvas.focus({ preventScroll: true });
  keys[key]();
};

function thingAt(event) {
  const slack = event.pointerType === "touch" ? 12 : 3;
  const [x, y] = [event.offsetX / view.scale, event.offsetY / view.scale];
  const call = callAt(x, y, 1);
  const arrow = call === NONE ? arrowAt(x, y, slack) : NONE;
  return { call: call === NONE && arrow === NONE ? callAt(x, y, slack) : call, arrow };
}

// Each pointer that is down holds on to the time at which it was put: one drags, and two zoom.
const grips = new Map();
let dragged = false;

function followGrips() {
  const [one, other] = grips.values();
  const spreads = other && Math.abs(other.x - one.x) > 10 && other.time !== one.time;
  const span = spreads ? Math.abs((other.time - one.time) / (other.x - one.x)) * plotWidth() : view.span;
  show(one.time - ((one.x - margin) / plotWidth()) * span, span);
}

canvas.onpointerdown = (event) => {
  const x = event.offsetX / view.scale;
  dragged = grips.size > 0;
  grips.set(event.pointerId, { x, time: timeAt(x) });
  canvas.setPointerCapture(event.pointerId);
};
canvas.onpointermove = (event) => {
  const [grip, x] = [grips.get(event.pointerId), event.offsetX / view.scale];
  if (grip && (dragged ||= Math.abs(x - grip.x) > 5)) {
    grip.x = x;
    showTip(event, null);
    return followGrips();
  }
  if (event.pointerType === "touch") return;
  const { call, arrow } = thingAt(event);
  showTip(event, call !== NONE ? describeCall(call) : arrow !== NONE && describeArrow(arrow));
};
canvas.onpointerup = (event) => {
  if (!grips.delete(event.pointerId) || dragged) return;
  const { call, arrow } = thingAt(event);
  showTip(event, null);
  if (arrow !== NONE) {
    if (!view.steps.includes(arrow)) view.steps = allArrows;
    return goToStep(view.steps.indexOf(arrow));
  }
  view.selected = call;
  stopStepping();
  drawTimeline();
  toggleCollective(call);
};
canvas.onpointercancel = (event) => grips.delete(event.pointerId);
canvas.onpointerleave = (event) => showTip(event, null);
canvas.onwheel = (event) => {
  event.preventDefault();
  zoom(event.deltaY > 0 ? 1.25 : 0.8, timeAt(event.offsetX / view.scale));
};
byId("open-all").onchange = (event) => {
  view.allOpen = event.target.checked;
  view.toggled.clear();
  stopStepping(allArrows);
  drawTimeline();
};
byId("large").onchange = (event) => setLarge(event.target.checked);
onresize = () => setLarge(byId("large").checked);

// A short run is easiest to read with everything open.
byId("open-all").checked = view.allOpen = arrowCount <= 200;
fillHeader();
fillLegend();
fillMatrix();
fillTimes();
fitLanes();
showWholeRun();
