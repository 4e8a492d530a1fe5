// Zooming, moving, opening collectives, and stepping through the frames.

function show(start, span) {
  view.span = Math.min(Math.max(span, 20), duration * 1.04);
  view.start = Math.min(Math.max(start, -0.02 * duration), duration * 1.02 - view.span);
  drawTimeline();
}

function zoom(factor, pivot = view.start + view.span / 2) {
  const span = Math.max(view.span * factor, 20);
  show(pivot - ((pivot - view.start) * span) / view.span, span);
}

const frame = (start, end) => show(start - 0.05 * (end - start), 1.1 * (end - start));

function toggleCollective(collective) {
  if (view.open.delete(collective)) return drawTimeline();
  view.open.add(collective);
  const parts = [...run.callCollective.keys()].filter((call) => run.callCollective[call] === collective);
  const arrows = [...run.collective.keys()].filter((arrow) => run.collective[arrow] === collective);
  frame(parts.reduce((start, call) => Math.min(start, run.callStart[call]), Infinity),
    [...parts.map((call) => run.callEnd[call]), ...arrows.map(arrowEnd)].reduce((a, b) => Math.max(a, b)));
}

// Moves to the next or the previous frame, from those in view at first. False at either end.
function step(direction) {
  const next = view.current === NONE
    ? firstWhere(0, arrowCount, (arrow) => run.sent[arrow] >= view.start)
    : view.current + direction;
  view.current = next < arrowCount ? next : NONE;
  if (view.current === NONE) {
    drawTimeline();
    return false;
  }
  if (!isShown(next)) view.open.add(run.collective[next]);
  const [start, end] = [run.sent[next], arrowEnd(next)];
  const span = Math.max(view.span, 1.5 * (end - start));
  const inView = start >= view.start && end <= view.start + view.span;
  show(inView ? view.start : start - 0.2 * span, inView ? view.span : span);
  return true;
}

let player = null;
function togglePlay() {
  clearInterval(player);
  player = player === null && step(1) ? setInterval(() => step(1) || togglePlay(), 500) : null;
  byId("play").textContent = player === null ? "Play" : "Pause";
}

function showWholeRun() {
  view.current = NONE;
  frame(0, duration);
}

const actions = [
  ["back", "ArrowLeft", () => step(-1)],
  ["step", "ArrowRight", () => step(1)],
  ["play", " ", togglePlay],
  ["zoom-in", "+", () => zoom(0.5)],
  ["zoom-out", "-", () => zoom(2)],
  ["whole", "0", showWholeRun],
];
for (const [id, , act] of actions) byId(id).onclick = act;
onkeydown = (event) => {
  const action = actions.find(([, key]) => key === event.key);
  const pressesAControl = event.key === " " && event.target !== document.body;
  if (!action || pressesAControl || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action[2]();
};

let drag = null;
canvas.onpointerdown = (event) => {
  drag = { x: event.clientX, start: view.start, moved: false };
  canvas.setPointerCapture(event.pointerId);
};
canvas.onpointermove = (event) => {
  if (drag && (drag.moved ||= Math.abs(event.clientX - drag.x) > 3)) {
    showTip(event, null);
    return show(drag.start - ((event.clientX - drag.x) / plotWidth()) * view.span, view.span);
  }
  const call = callAt(event.offsetX, event.offsetY);
  const arrow = call === NONE ? arrowAt(event.offsetX, event.offsetY) : NONE;
  showTip(event, call !== NONE ? describeCall(call) : arrow !== NONE && describeArrow(arrow));
};
canvas.onpointerup = (event) => {
  const call = drag && !drag.moved ? callAt(event.offsetX, event.offsetY) : NONE;
  drag = null;
  if (call !== NONE && run.callCollective[call] !== NONE) toggleCollective(run.callCollective[call]);
};
canvas.onpointerleave = (event) => showTip(event, null);
canvas.onwheel = (event) => {
  event.preventDefault();
  zoom(event.deltaY > 0 ? 1.25 : 0.8, timeAt(event.offsetX));
};
byId("open-all").onchange = (event) => {
  view.allOpen = event.target.checked;
  drawTimeline();
};
onresize = drawTimeline;

// A short run is easiest to read with everything open.
byId("open-all").checked = view.allOpen = arrowCount <= 200;
fillHeader();
fillLegend();
fillMatrix();
fillTimes();
showWholeRun();
