// Draws the timeline. The work follows the pixels on screen, not the length of the run.

const COLOURS = {
  transfer: "#a9cdf2", collective: "#c9b8ee", other: "#d5dae1", late: "#f2b447",
  unfinished: "#f0a3a3", eager: "#1257a6", handshake: "#c2410c", data: "#0b7a4b",
  control: "#6b7480", ink: "#1c2430", grid: "#e9ecf1", current: "#d0147c", dead: "#59616c",
};
const AXIS_HEIGHT = 24;
const MOST_ARROWS = 2500;
const MOST_LABELS = 40;

const canvas = byId("timeline");
let laneHeight, barHeight; // see fitLanes()
const margin = Math.min(170, 16 + 7 * run.lanes.reduce((most, lane) => Math.max(most, lane.name.length), 0));

const view = {
  start: 0, span: duration,
  scale: 1, // screen pixels for each of ours
  allOpen: false,
  toggled: new Set(), // the collectives for which the opposite of allOpen holds
  steps: allArrows, // those that stepping goes through
  position: NONE, // among the steps
  current: NONE, // the arrow there
  selected: NONE, // a call
  drawn: [], // the arrows on screen
  axis: [], // its labels
  note: "",
};

const fullWidth = () => canvas.clientWidth / view.scale;
const plotWidth = () => fullWidth() - margin - 8;
const xOf = (time) => margin + ((time - view.start) / view.span) * plotWidth();
const timeAt = (x) => view.start + ((x - margin) / plotWidth()) * view.span;
const yOf = (lane) => AXIS_HEIGHT + (rowOf[lane] + 0.5) * laneHeight;

const isOpen = (collective) => view.allOpen !== view.toggled.has(collective);
const isShown = (arrow) => run.collective[arrow] === NONE || isOpen(run.collective[arrow]);

// Keeps all lanes and their description in the window, if they can be read at that size.
function fitLanes() {
  const top = Math.min(canvas.getBoundingClientRect().top + scrollY, 0.4 * innerHeight);
  const below = 1.1 * parseFloat(getComputedStyle(byId("status")).minHeight);
  const room = (innerHeight - top - below) / view.scale - AXIS_HEIGHT;
  laneHeight = Math.max(11, Math.min(64, Math.floor(room / rows.length)));
  barHeight = Math.min(20, laneHeight - 2, Math.max(13, laneHeight / 2));
}

// Sizes a canvas for sharp drawing on any screen.
function penFor(target, width, height) {
  const density = devicePixelRatio * view.scale;
  target.width = width * density;
  target.height = height * density;
  target.style.height = `${height * view.scale}px`;
  const pen = target.getContext("2d");
  pen.scale(density, density);
  pen.font = "11px system-ui, sans-serif";
  pen.textBaseline = "middle";
  return pen;
}

// The first mark gives the time since the run began, and the others the time since that mark.
function drawAxis(pen, height) {
  const rough = Math.max(1, view.span / Math.max(2, plotWidth() / 110));
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.max(0, Math.ceil(view.start / step)) * step;
  view.axis = [];
  for (let time = first; time <= view.start + view.span; time += step) {
    view.axis.push(time === first ? formatExactTime(time) : `+${formatExactTime(time - first)}`);
    pen.fillStyle = COLOURS.grid;
    pen.fillRect(xOf(time), AXIS_HEIGHT - 6, 1, height);
    pen.fillStyle = COLOURS.control;
    pen.fillText(view.axis.at(-1), xOf(time) + 3, 9);
  }
}

const isTransfer = run.names.map((name) => /send|recv|probe|wait|test|start/i.test(name));

function colourOfCall(call) {
  if (run.callUnfinished[call]) return COLOURS.unfinished;
  if (run.callCollective[call] !== NONE) return COLOURS.collective;
  return isTransfer[run.callName[call]] ? COLOURS.transfer : COLOURS.other;
}

function drawCall(pen, call) {
  const left = Math.max(xOf(run.callStart[call]), margin);
  const right = Math.min(xOf(run.callEnd[call]), fullWidth());
  const width = Math.max(1, right - left - 0.5);
  const y = yOf(run.callLane[call]);
  pen.fillStyle = colourOfCall(call);
  pen.fillRect(left, y - barHeight / 2, width, barHeight);
  const lateEnd = Math.min(xOf(run.callStart[call] + run.callLate[call]), right);
  pen.fillStyle = COLOURS.late;
  if (lateEnd > left) pen.fillRect(left, y - barHeight / 2, lateEnd - left, barHeight);
  if (call === view.selected) {
    Object.assign(pen, { strokeStyle: COLOURS.current, lineWidth: 2 });
    pen.strokeRect(left - 1, y - barHeight / 2 - 1, width + 2, barHeight + 2);
  }
  if (width < 30) return;
  const name = callName(call);
  const algorithm = run.names[run.callAlgorithm[call]];
  const label = [algorithm && `${name} (${algorithm})`, name, name.replace("MPI_", "")]
    .find((text) => text && pen.measureText(text).width < width - 6);
  pen.fillStyle = COLOURS.ink;
  if (label) pen.fillText(label, left + 4, y + 0.5);
}

// The moment of a death is not recorded, so this begins at the lane's last call.
function drawDeath(pen, lane) {
  const left = Math.max(xOf(callReach[lane].at(-1) ?? 0), margin);
  pen.fillStyle = COLOURS.dead;
  pen.fillRect(left, yOf(lane) - barHeight / 2, Math.max(0, fullWidth() - left), barHeight);
  pen.fillStyle = "#fff";
  pen.fillText("died after its last call", left + 4, yOf(lane) + 0.5);
}

function drawLane(pen, lane) {
  pen.fillStyle = COLOURS.grid;
  pen.fillRect(margin, yOf(lane), plotWidth(), 1);
  const { dropped, gapStart, gapEnd } = run.lanes[rankOf(lane)];
  if (dropped) {
    const left = Math.max(xOf(gapStart), margin);
    const right = Math.min(xOf(gapEnd), fullWidth());
    pen.fillStyle = COLOURS.control;
    if (right - left > 90) pen.fillText("not recorded", (left + right) / 2 - 30, yOf(lane));
  }
  const [calls, reach] = [callsInLane(lane), callReach[lane]];
  if (run.lanes[rankOf(lane)].died) drawDeath(pen, lane);
  const pixel = view.span / plotWidth();
  let index = firstWhere(0, calls.length, (each) => reach[each] >= view.start);
  while (index < calls.length && run.callStart[calls[index]] <= view.start + view.span) {
    if (run.callEnd[calls[index]] >= view.start) drawCall(pen, calls[index]);
    // Skips the calls that lie wholly in the pixel just drawn.
    const covered = run.callStart[calls[index]] + pixel;
    index = firstWhere(index + 1, calls.length, (each) => reach[each] > covered);
  }
}

function endsOf(arrow) {
  const x = xOf(run.sent[arrow]);
  const [fromY, toY] = [yOf(run.from[arrow]), yOf(run.to[arrow])];
  const edge = (toY > fromY ? 1 : -1) * (barHeight / 2);
  if (run.arrived[arrow] === NONE) return [x, fromY + edge, x + 12, (fromY + toY) / 2];
  return [x, fromY + edge, xOf(run.arrived[arrow]), toY - (toY === fromY ? -edge : edge)];
}

function colourOfArrow(arrow) {
  const kind = run.kind[arrow];
  if (arrow === view.current) return COLOURS.current;
  if (kind === EAGER || kind === EAGER_SYNC) return COLOURS.eager;
  if (kind === RTS || kind === CTS) return COLOURS.handshake;
  return kind === DATA ? COLOURS.data : COLOURS.control;
}

function drawArrow(pen, arrow) {
  const [x0, y0, x1, y1] = endsOf(arrow);
  const angle = Math.atan2(y1 - y0, x1 - x0);
  pen.strokeStyle = pen.fillStyle = colourOfArrow(arrow);
  pen.lineWidth = arrow === view.current ? 2.5 : 1.2;
  pen.setLineDash(run.arrived[arrow] === NONE ? [3, 3] : []);
  pen.beginPath();
  pen.moveTo(x0, y0);
  pen.lineTo(x1, y1);
  pen.stroke();
  if (view.drawn.length > MOST_ARROWS / 5) return;
  pen.beginPath();
  pen.moveTo(x1, y1);
  for (const side of [-0.4, 0.4]) {
    pen.lineTo(x1 - 7 * Math.cos(angle + side), y1 - 7 * Math.sin(angle + side));
  }
  pen.fill();
}

// Labels each arrow just outside its sender's lane, where that spot is free.
function labelArrows(pen) {
  const taken = [];
  const few = view.drawn.length <= MOST_LABELS && laneHeight >= 40;
  const current = view.drawn.filter((arrow) => arrow === view.current);
  for (const arrow of few ? [...current, ...view.drawn] : current) {
    const [x0, y0, x1, y1] = endsOf(arrow);
    const share = Math.min(0.5, 12 / Math.abs(y1 - y0));
    const [x, y] = [x0 + (x1 - x0) * share + 6, y0 + (y1 - y0) * share];
    const text = arrowLabel(arrow);
    const width = pen.measureText(text).width;
    if (taken.some((box) => Math.abs(box.y - y) < 12 && x < box.x + box.width && box.x < x + width)) continue;
    taken.push({ x, y, width });
    pen.fillStyle = "#ffffffd0";
    pen.fillRect(x - 1, y - 6, width + 2, 12);
    pen.fillStyle = colourOfArrow(arrow);
    pen.fillText(text, x, y);
  }
}

function chooseArrows() {
  const first = firstWhere(0, arrowCount, (arrow) => arrowReach[arrow] >= view.start);
  const last = firstWhere(first, arrowCount, (arrow) => run.sent[arrow] > view.start + view.span);
  const visible = [];
  for (let arrow = first; arrow < last && (view.current === NONE || arrow <= view.current); arrow++) {
    if (isShown(arrow) && arrowEnd(arrow) >= view.start) visible.push(arrow);
  }
  const stride = Math.ceil(visible.length / MOST_ARROWS);
  view.drawn = visible.filter((arrow, index) => index % stride === 0 || arrow === view.current);
  view.note = stride > 1 ? `Showing 1 in ${stride} of ${counted(visible.length, "frame")}; zoom in for all.` : "";
}

function drawTimeline() {
  const height = AXIS_HEIGHT + rows.length * laneHeight;
  const pen = penFor(canvas, fullWidth(), height);
  drawAxis(pen, height);
  for (const lane of rows) drawLane(pen, lane);
  if (view.selected !== NONE && run.callEnd[view.selected] >= view.start) drawCall(pen, view.selected);
  chooseArrows();
  pen.globalAlpha = view.drawn.length > MOST_ARROWS / 5 ? 0.25 : 1;
  for (const arrow of view.drawn) drawArrow(pen, arrow);
  pen.globalAlpha = 1;
  labelArrows(pen);
  pen.clearRect(0, 0, margin, height);
  pen.fillStyle = COLOURS.ink;
  run.lanes.forEach(({ name }, lane) => pen.fillText(name, 0, yOf(lane), margin - 8));
  fillStatus();
}

// These find what lies within `slack` of a point.
function arrowAt(x, y, slack) {
  let [nearest, least] = [NONE, slack];
  for (const arrow of view.drawn) {
    const [x0, y0, x1, y1] = endsOf(arrow);
    const along = ((x - x0) * (x1 - x0) + (y - y0) * (y1 - y0)) / ((x1 - x0) ** 2 + (y1 - y0) ** 2);
    const distance = Math.hypot(x0 + along * (x1 - x0) - x, y0 + along * (y1 - y0) - y);
    if (along >= 0 && along <= 1 && distance < least) [nearest, least] = [arrow, distance];
  }
  return nearest;
}

function callAt(x, y, slack) {
  const lane = rows[Math.floor((y - AXIS_HEIGHT) / laneHeight)];
  if (x < margin || lane === undefined || Math.abs(y - yOf(lane)) > barHeight / 2 + slack) return NONE;
  const call = callNearest(lane, timeAt(x));
  return call !== NONE && distanceTo(call, timeAt(x)) <= (slack * view.span) / plotWidth() ? call : NONE;
}

const distanceTo = (call, time) => Math.max(run.callStart[call] - time, time - run.callEnd[call], 0);

// Of calls within calls, it is the innermost.
function callNearest(lane, time) {
  const calls = callsInLane(lane);
  const next = firstWhere(0, calls.length, (each) => run.callStart[calls[each]] > time);
  let before = next - 1;
  while (before > 0 && run.callEnd[calls[before]] < Math.min(time, callReach[lane][before])) before--;
  const near = [calls[before], calls[next]].filter((call) => call !== undefined);
  return near.sort((a, b) => distanceTo(a, time) - distanceTo(b, time))[0] ?? NONE;
}
