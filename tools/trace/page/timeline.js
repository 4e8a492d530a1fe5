// Draws the timeline. The work follows the pixels on screen, not the length of the run.

const COLOURS = {
  transfer: "#a9cdf2", collective: "#c9b8ee", other: "#d5dae1", late: "#f2b447",
  unfinished: "#f0a3a3", eager: "#1257a6", handshake: "#c2410c", data: "#0b7a4b",
  control: "#6b7480", ink: "#1c2430", grid: "#e9ecf1", current: "#d0147c",
};
const AXIS_HEIGHT = 24;
const MOST_ARROWS = 2500;
const MOST_LABELS = 40;

const canvas = byId("timeline");
const laneHeight = Math.max(11, Math.min(64, Math.floor(480 / rankCount)));
const barHeight = Math.min(20, laneHeight - 2);
const margin = Math.min(170, 16 + 7 * Math.max(...run.lanes.map((lane) => lane.name.length)));

const view = {
  start: 0, span: duration,
  open: new Set(), allOpen: false,
  current: NONE, // the arrow that stepping has reached
  drawn: [], // the arrows on screen
  note: "",
};

const plotWidth = () => canvas.clientWidth - margin - 8;
const xOf = (time) => margin + ((time - view.start) / view.span) * plotWidth();
const timeAt = (x) => view.start + ((x - margin) / plotWidth()) * view.span;
const yOf = (rank) => AXIS_HEIGHT + (rank + 0.5) * laneHeight;

const isShown = (arrow) =>
  run.collective[arrow] === NONE || view.allOpen || view.open.has(run.collective[arrow]);

// Sizes a canvas for sharp drawing on any screen.
function penFor(target, width, height) {
  target.width = width * devicePixelRatio;
  target.height = height * devicePixelRatio;
  target.style.height = `${height}px`;
  const pen = target.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "11px system-ui, sans-serif";
  pen.textBaseline = "middle";
  return pen;
}

function drawAxis(pen, height) {
  const rough = view.span / (plotWidth() / 110);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.ceil(view.start / step) * step;
  for (let time = first; time <= view.start + view.span; time += step) {
    pen.fillStyle = COLOURS.grid;
    pen.fillRect(xOf(time), AXIS_HEIGHT - 6, 1, height);
    pen.fillStyle = COLOURS.control;
    pen.fillText(time === first ? formatTime(time) : `+${formatTime(time - first)}`, xOf(time) + 3, 9);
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
  const right = Math.min(xOf(run.callEnd[call]), canvas.clientWidth);
  const width = Math.max(1, right - left - 0.5);
  const y = yOf(run.callRank[call]);
  pen.fillStyle = colourOfCall(call);
  pen.fillRect(left, y - barHeight / 2, width, barHeight);
  const lateEnd = Math.min(xOf(run.callStart[call] + run.callLate[call]), right);
  pen.fillStyle = COLOURS.late;
  if (lateEnd > left) pen.fillRect(left, y - barHeight / 2, lateEnd - left, barHeight);
  if (width < 30) return;
  const name = run.names[run.callName[call]];
  const algorithm = run.names[run.callAlgorithm[call]];
  const label = [algorithm && `${name} (${algorithm})`, name, name.replace("MPI_", "")]
    .find((text) => text && pen.measureText(text).width < width - 6);
  pen.fillStyle = COLOURS.ink;
  if (label) pen.fillText(label, left + 4, y + 0.5);
}

function drawLane(pen, rank) {
  pen.fillStyle = COLOURS.grid;
  pen.fillRect(margin, yOf(rank), plotWidth(), 1);
  const lane = run.lanes[rank];
  if (lane.dropped) {
    const left = Math.max(xOf(lane.gapStart), margin);
    const right = Math.min(xOf(lane.gapEnd), canvas.clientWidth);
    pen.fillStyle = COLOURS.control;
    if (right - left > 90) pen.fillText("not recorded", (left + right) / 2 - 30, yOf(rank));
  }
  const last = firstCallOf[rank + 1];
  const pixel = view.span / plotWidth();
  let call = firstWhere(firstCallOf[rank], last, (each) => callReach[each] >= view.start);
  while (call < last && run.callStart[call] <= view.start + view.span) {
    if (run.callEnd[call] >= view.start) drawCall(pen, call);
    // Skips the calls that lie wholly in the pixel just drawn.
    const covered = run.callStart[call] + pixel;
    call = firstWhere(call + 1, last, (each) => callReach[each] > covered);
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
  for (const arrow of view.drawn.filter((each) => few || each === view.current)) {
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
  const height = AXIS_HEIGHT + rankCount * laneHeight;
  const pen = penFor(canvas, canvas.clientWidth, height);
  drawAxis(pen, height);
  for (let rank = 0; rank < rankCount; rank++) drawLane(pen, rank);
  chooseArrows();
  pen.globalAlpha = view.drawn.length > MOST_ARROWS / 5 ? 0.25 : 1;
  for (const arrow of view.drawn) drawArrow(pen, arrow);
  pen.globalAlpha = 1;
  labelArrows(pen);
  pen.clearRect(0, 0, margin, height);
  pen.fillStyle = COLOURS.ink;
  run.lanes.forEach((lane, rank) => pen.fillText(lane.name, 0, yOf(rank), margin - 8));
  byId("status").textContent = view.current === NONE ? view.note : describeArrow(view.current).join("; ");
}

function arrowAt(x, y) {
  return view.drawn.find((arrow) => {
    const [x0, y0, x1, y1] = endsOf(arrow);
    const along = ((x - x0) * (x1 - x0) + (y - y0) * (y1 - y0)) / ((x1 - x0) ** 2 + (y1 - y0) ** 2);
    return along >= 0 && along <= 1 && Math.hypot(x0 + along * (x1 - x0) - x, y0 + along * (y1 - y0) - y) < 3;
  }) ?? NONE;
}

function callAt(x, y) {
  const rank = Math.floor((y - AXIS_HEIGHT) / laneHeight);
  if (x < margin || rank < 0 || rank >= rankCount || Math.abs(y - yOf(rank)) > barHeight / 2) return NONE;
  const [first, last] = [firstCallOf[rank], firstCallOf[rank + 1]];
  let call = firstWhere(first, last, (each) => run.callStart[each] > timeAt(x + 1)) - 1;
  if (call < first || callReach[call] < timeAt(x - 1)) return NONE;
  while (run.callEnd[call] < timeAt(x - 1)) call--;
  return call;
}
