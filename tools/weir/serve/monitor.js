// Names and values reach the page only as text nodes and attributes, never as markup.
"use strict";

const PAGE_SIZE = 50;
const URGENCY = { failed: 0, running: 1 };
const byId = (id) => document.getElementById(id);
let latest = null;
let page = 0;

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children.flat().filter((child) => child || child === 0));
  return element;
}

// What has not changed stays, and so keeps its selection and its focus.
function show(id, ...children) {
  const fresh = make("div", "", ...children);
  if (fresh.innerHTML !== byId(id).innerHTML) byId(id).replaceChildren(...fresh.childNodes);
}

const instant = (text) => Date.parse(text.replace(" ", "T"));
const count = (number) => number?.toLocaleString("en") ?? "";
const state = (word) => make("span", `state ${word}`, word);
const faint = (text) => make("p", "faint", text);
const label = (entry) => (entry.source ? `${entry.name} (${entry.source})` : entry.name);

function duration(seconds) {
  for (const [unit, size] of [["d", 86400], ["h", 3600], ["m", 60]]) {
    if (seconds >= 2 * size) return Math.floor(seconds / size) + unit;
  }
  return `${Math.floor(seconds)}s`;
}

function size(bytes) {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(1, bytes)) / 3));
  return `${(bytes / 1000 ** power).toFixed(power && 1)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

function relative(text) {
  if (!text) return "never";
  const seconds = (instant(latest.now) - instant(text)) / 1000;
  const words = seconds < 0 ? `in ${duration(-seconds)}` : `${duration(seconds)} ago`;
  return Object.assign(make("time", "", words), { title: new Date(instant(text)).toLocaleString() });
}

function nextRun(pipeline) {
  if (pipeline.schedule === "continuous") return "continuous";
  if (!pipeline.next_run) return pipeline.state === "invalid" ? "none" : `after ${pipeline.after.join(", ")}`;
  return instant(pipeline.next_run) <= instant(latest.now) ? "due" : relative(pipeline.next_run);
}

// A heading that starts with ">" is that of a column of numbers.
function table(headings, rows) {
  const line = (tag, cells) => make("tr", "", cells.map((cell, i) => make(tag, headings[i][0] === ">" && "number", cell)));
  const head = line("th", headings.map((heading) => heading.replace(">", "")));
  return make("table", "", make("thead", "", head), make("tbody", "", rows.map((cells) => line("td", cells))));
}

function showList(current) {
  show("pipelines", latest.pipelines.map((pipeline) => {
    const link = make("a", "", make("div", "", pipeline.name), state(pipeline.state));
    link.href = `#${encodeURIComponent(pipeline.name)}`;
    if (pipeline === current) link.setAttribute("aria-current", "page");
    return link;
  }));
}

function showSummary(pipeline) {
  const about = [pipeline.description, ...pipeline.tags.map((tag) => `#${tag}`)].join(" ");
  show("heading", make("h2", "", pipeline.name), state(pipeline.state), faint(about));
  const failure = pipeline.last_failure;
  const isPast = failure?.started_at !== pipeline.runs[0]?.started_at;
  show("errors", pipeline.problem && make("p", "alert", pipeline.problem),
    failure && make("p", isPast ? "alert past" : "alert", "Last error, ", relative(failure.started_at), `: ${failure.error}`));
  const [month] = pipeline.months;
  const facts = [["Schedule", pipeline.schedule], ["Next run", nextRun(pipeline)], ["Last success", relative(pipeline.last_success)]];
  if (month) facts.push([`Moved in ${month.month}`, `${count(month.rows)} rows, ${size(month.bytes)}`]);
  for (const lag of pipeline.lag) {
    facts.push([`Log lag ${lag.source ?? ""}`, lag.error ? "unknown" : `${size(lag.bytes)}, ${duration(lag.seconds)}`]);
  }
  show("facts", facts.map(([name, value]) => make("div", "", make("div", "faint", name), value)));
}

function showDiagram({ stages, after }) {
  if (!stages) return show("diagram", faint("Not known yet."));
  const node = (kind) => (name) => make("div", "node", make("div", "faint", kind), name);
  const steps = [
    after.map(node("after")),
    stages.sources.map((source) => node(`source ${source.name}`)(source.plugin)),
    stages.detectors.map(node("detect")),
    stages.transforms.map(node("transform")),
    [node("merge")("apply")],
    [node("target")(stages.target)],
  ].filter((step) => step.length);
  show("diagram", steps.flatMap((step, i) => [i > 0 && make("span", "faint", "\u2192"), make("div", "step", step)]));
}

function showChart({ runs }) {
  if (!runs.length) return show("chart", faint("No run has ended yet."));
  const longest = Math.max(0.001, ...runs.map((run) => run.seconds));
  const columns = runs.toReversed().map((run) => {
    const column = make("div", `column ${run.status}`);
    column.style.height = `${(100 * run.seconds) / longest}%`;
    column.title = `${new Date(instant(run.started_at)).toLocaleString()}: ${run.status}, ${run.seconds}s, ${count(run.rows ?? 0)} rows`;
    return column;
  });
  show("chart", make("div", "columns", columns), faint(`Duration, newest at the right; the longest took ${longest.toFixed(1)}s.`));
}

function progress(dataset) {
  if (dataset.status !== "running") return "";
  const bar = make("progress");
  if (dataset.estimated_rows) bar.value = Math.min(0.99, dataset.read / dataset.estimated_rows);
  return bar;
}

const lag = (dataset) => (typeof dataset.lag_seconds === "number" ? duration(dataset.lag_seconds) : "");

function showDatasets(pipeline) {
  const wanted = byId("filter").value.trim().toLowerCase();
  const found = pipeline.datasets
    .filter((dataset) => label(dataset).toLowerCase().includes(wanted) || dataset.status === wanted)
    .sort((a, b) => (URGENCY[a.status] ?? 2) - (URGENCY[b.status] ?? 2));
  page = Math.max(0, Math.min(page, Math.ceil(found.length / PAGE_SIZE) - 1));
  const first = page * PAGE_SIZE;
  const shown = found.slice(first, first + PAGE_SIZE);
  show("range", faint(found.length ? `${first + 1} to ${first + shown.length} of ${count(found.length)}` : "none"));
  byId("previous").disabled = page === 0;
  byId("next").disabled = first + PAGE_SIZE >= found.length;
  show("datasets", table(
    ["Dataset", "State", "Progress", ">Read", ">Inserted", ">Updated", ">Deleted", ">Rejected", "Position", ">Lag", "Next run"],
    shown.map((one) => [
      [label(one), one.error && make("div", "failed", one.error)], state(one.status), progress(one),
      ...[one.read, one.inserted, one.updated, one.deleted, one.rejected].map(count), one.position, lag(one), nextRun(pipeline),
    ])));
}

function showRejects(pipeline) {
  const bySource = new Map();
  for (const { source, rejected } of pipeline.datasets) {
    const name = source ?? pipeline.stages?.sources[0].plugin;
    if (rejected) bySource.set(name, (bySource.get(name) ?? 0) + rejected);
  }
  if (!bySource.size) return show("rejects", faint("None."));
  show("rejects", make("p", "", `By source: ${[...bySource].map(([name, rows]) => `${name} ${count(rows)}`).join(", ")}. The newest:`),
    table(["When", "Dataset", "Place", "Reason", "Row"],
      pipeline.rejects.map((row) => [relative(row.rejected_at), label(row), row.place, row.reason, row.record])));
}

function render() {
  if (!latest) return;
  const pipeline = latest.pipelines.find((one) => `#${encodeURIComponent(one.name)}` === location.hash) ?? latest.pipelines[0];
  for (const part of [showList, showSummary, showDiagram, showChart, showDatasets, showRejects]) part(pipeline);
}

async function poll() {
  setTimeout(poll, document.hidden ? 10000 : 1000);
  const answer = await fetch("pipelines.json", { signal: AbortSignal.timeout(5000) }).then((response) => response.json()).catch(() => null);
  byId("offline").hidden = answer !== null;
  latest = answer ?? latest;
  render();
}

function turnTo(number) {
  page = number;
  render();
}

byId("previous").addEventListener("click", () => turnTo(page - 1));
byId("next").addEventListener("click", () => turnTo(page + 1));
byId("filter").addEventListener("input", () => turnTo(0));
addEventListener("hashchange", () => turnTo(0));
poll();
