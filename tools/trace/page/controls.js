// What the user can do: zoom, move, choose a call, open a collective, and step through the frames.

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

// Moves no more than it must to bring an interval into view.
function reveal(start, end) {
  const inView = start >= view.start && end <= view.start + view.span;
  const span = Math.max(view.span, 1.5 * (end - start));
  inView ? drawTimeline() : show(start - 0.2 * span, span);
}

// With more lanes than fit, scrolls one into the part of the window above the description.
function revealLane(lane) {
  const y = canvas.getBoundingClientRect().top + view.scale * yOf(lane);
  const slack = (view.scale * laneHeight) / 2;
  scrollBy(0, Math.min(0, y - slack) + Math.max(0, y + slack - byId("status").getBoundingClientRect().top));
}

function stopStepping(steps = view.steps) {
  Object.assign(view, { steps, position: NONE, current: NONE });
}

function setOpen(collective, open) {
  view.toggled[open === view.allOpen ? "delete" : "add"](collective);
}

// Stepping then goes through this collective alone, until it is closed or the whole run is shown.
function openCollective(collective) {
  const [calls, arrows] = [callsOfCollective(collective), arrowsOfCollective(collective)];
  setOpen(collective, true);
  stopStepping(arrows.length > 0 ? arrows : allArrows);
  frame(calls.reduce((start, call) => Math.min(start, run.callStart[call]), Infinity),
    [...calls.map((call) => run.callEnd[call]), ...arrows.map(arrowEnd)].reduce((a, b) => Math.max(a, b)));
}

// The first use goes into a collective, even one whose arrows show already. The second closes it.
function toggleCollective(call) {
  const collective = call === NONE ? NONE : run.callCollective[call];
  if (collective === NONE) return;
  if (view.steps !== arrowsOfCollective(collective)) return openCollective(collective);
  setOpen(collective, false);
  stopStepping(allArrows);
  drawTimeline();
}

function selectCall(call) {
  if (call === NONE || call === undefined) return;
  view.selected = call;
  stopStepping();
  reveal(run.callStart[call], run.callEnd[call]);
  revealLane(run.callLane[call]);
}

// Moves the choice along its lane, or to the nearest call of another.
function moveSelection(across, down) {
  if (view.selected === NONE) return selectCall(callNearest(rows[0], view.start));
  const lane = run.callLane[view.selected];
  const calls = callsInLane(lane);
  if (across) return selectCall(calls[firstWhere(0, calls.length, (each) => calls[each] >= view.selected) + across]);
  let row = rowOf[lane] + down;
  while (row in rows && callsInLane(rows[row]).length === 0) row += down;
  if (!(row in rows)) return;
  const sameCollective = callsOfCollective(run.callCollective[view.selected])
    .find((call) => run.callLane[call] === rows[row] && callName(call) === callName(view.selected));
  selectCall(sameCollective ?? callNearest(rows[row], run.callStart[view.selected]));
}

function goToStep(position) {
  const arrow = view.steps[position];
  if (arrow === undefined) return false;
  Object.assign(view, { position, current: arrow });
  if (!isShown(arrow)) setOpen(run.collective[arrow], true);
  reveal(run.sent[arrow], arrowEnd(arrow));
  for (const lane of [run.to[arrow], run.from[arrow]]) revealLane(lane);
  return true;
}

// Moves to the next or the previous frame. It begins at the first or the last: of the collective
// that was opened, or else of those in view. At either end it stays, and returns false.
function step(direction) {
  if (view.position !== NONE) return goToStep(view.position + direction);
  if (view.steps !== allArrows) return goToStep(direction > 0 ? 0 : view.steps.length - 1);
  return goToStep(direction > 0
    ? firstWhere(0, arrowCount, (arrow) => run.sent[arrow] >= view.start)
    : firstWhere(0, arrowCount, (arrow) => run.sent[arrow] > view.start + view.span) - 1);
}

let player = null;
function togglePlay() {
  clearInterval(player);
  const starts = player === null && (step(1) || goToStep(0));
  player = starts ? setInterval(() => step(1) || togglePlay(), 700) : null;
  byId("play").textContent = player === null ? "Play" : "Pause";
}

function showWholeRun() {
  view.selected = NONE;
  stopStepping(allArrows);
  frame(0, duration);
}

function setLarge(large) {
  byId("large").checked = document.body.classList.toggle("large", large);
  view.scale = large ? 1.6 : 1;
  fitLanes();
  fillMatrix();
  drawTimeline();
}
