// The reviews that the address asks for, as in #aspect=price&polarity=negative&q=fees or
// #topic=plot_3. See evidence.py.
const SCREEN = 20; // reviews added at a time
const KEPT = 40; // files that stay in memory
const BATCH = 5000; // reviews searched or exported between two updates of the status
const AROUND = 220; // characters shown on either side of a mark, until the review is opened
const about = JSON.parse(document.getElementById("data").textContent);
const [status, search, shown, more, exportButton] = ["[role=status]", "input", "#reviews", "#more", "#export"].map((s) => document.querySelector(s));
const MAX_FILE_NAME_LENGTH = 60; // in code points; at four bytes each, within the usual limit of 255
const files = new Map();
const waiting = new Map();
let view = { list: {}, all: [], hits: [] };

const getFilters = () => new URLSearchParams(location.hash.slice(1));
const getTopic = (filters) => about.topics.find((topic) => topic.id === filters.get("topic"));
// Scraped reviews write a line break as <br />. The length is kept, and with it every offset.
const replaceLineBreaks = (text) => text.replace(/<br\s*\/?>/gi, (tag) => "\n".padEnd(tag.length));

window.evidence = (name, data) => waiting.get(name)(data);

function load(name) {
  if (!files.has(name)) {
    if (files.size >= KEPT) files.delete(files.keys().next().value);
    files.set(name, new Promise((resolve, reject) => {
      const held = document.getElementById(name);
      if (held) return resolve(JSON.parse(held.textContent));
      waiting.set(name, (data) => { waiting.delete(name); resolve(data); });
      const script = make("script", { src: `${name}.js`, onload: () => script.remove() });
      script.onerror = () => reject(new Error(`${name}.js is missing. Keep the report's folder whole, and open this page from the disk, not through Jupyter.`));
      document.head.append(script);
    }));
  }
  return files.get(name);
}

// Returns a message if the address has a name that this report lacks, as an old bookmark may.
function findUnknownName(filters, list) {
  const knownNames = [
    ["aspect", "aspect", about.aspects], ["point", "point", list.points], ["item_id", "item", about.ids],
    ["topic", "topic", about.topics.map((topic) => topic.id)],
    ["column", "column", Object.keys(about.groups)], ["value", filters.get("column"), about.groupLabels[filters.get("column")]?.flat()],
  ];
  const [key, noun, names] = knownNames.find(([key, , names]) => filters.get(key) && !names?.includes(filters.get(key))) ?? [];
  return key && `This report has no ${noun} “${filters.get(key)}”. It may have been renamed or removed since the link was made.` +
    (key === "aspect" ? ` The aspects are: ${names.join(", ")}.` : "");
}

// Each hit is a review's number, and the places of its opinions in the list.
async function select(wanted) {
  const kind = about.kinds.findIndex(([a, p]) => a === wanted.get("aspect") && p === wanted.get("polarity"));
  const isEmpty = wanted.has("aspect") && kind < 0;
  const list = isEmpty ? {} : await load(`list-${getTopic(wanted)?.list ?? (kind < 0 ? "all" : kind)}`);
  const unknown = findUnknownName(wanted, list);
  if (isEmpty || unknown) return { list: {}, all: [], unknown };
  const tests = [];
  const equals = (cells, code) => tests.push((at) => code !== null && cells[at] === code);
  const codeOf = (values, value) => (values?.includes(value) ? values.indexOf(value) : null);
  if (wanted.has("point")) equals(list.point, codeOf(list.points, wanted.get("point")));
  if (wanted.has("item_id")) equals(list.item, wanted.get("item_id") ? codeOf(about.ids, wanted.get("item_id")) : -1);
  if (wanted.has("column")) {
    const codes = list[`by ${wanted.get("column")}`];
    const matches = codes && about.groupLabels[wanted.get("column")].map((labels) => labels.includes(wanted.get("value")));
    tests.push((at) => matches?.[codes[at]]);
  }
  if (wanted.has("first_day")) {
    const within = about.days.map((day) => wanted.get("first_day") <= day && day <= wanted.get("last_day"));
    tests.push((at) => within[list.day?.[at]]);
  }
  const all = [];
  for (let at = 0; at < list.item.length; at++) {
    if (!tests.every((test) => test(at))) continue;
    const review = list.review?.[at] ?? at;
    if (all.at(-1)?.review !== review) all.push({ review, places: [at] });
    else all.at(-1).places.push(at);
  }
  return { list, all };
}

async function fetchReviews(hits, list) {
  const parts = hits.map(({ review }) => about.starts.findLastIndex((start) => start <= review));
  const loading = new Map([...new Set(parts)].map((n) => [n, load(`part-${n}`)]));
  const loaded = new Map(await Promise.all([...loading].map(async ([n, data]) => [n, await data])));
  return hits.map(({ review, places }, n) => {
    const [data, at, first] = [loaded.get(parts[n]), review - about.starts[parts[n]], places[0]];
    const groups = Object.entries(about.groups).map(([name, values]) => [name, values[list[`by ${name}`][first]]]);
    return {
      id: data.review_id[at], text: data.text[at], rating: data.rating?.[at], label: data.label?.[at],
      date: about.days[list.day?.[first]], item: about.titles[list.item[first]], groups,
      clauses: list.start ? places.map((index) => [list.start[index], list.end[index]]) : [],
      topicShare: list.share?.[first],
    };
  });
}

// Calls `take` with each of `hits` and its review. False if the reader has moved on meanwhile.
async function readAll(own, hits, verb, take) {
  for (let first = 0; first < hits.length; first += BATCH) {
    status.textContent = `${verb}… ${number(first)} of ${number(hits.length)}`;
    const some = hits.slice(first, first + BATCH);
    const reviews = await fetchReviews(some, own.list);
    if (view !== own) return false;
    reviews.forEach((review, n) => take(some[n], review));
  }
  return true;
}

// Returns the ranges of a review's clauses in UTF-16 code units. The stored offsets count code points.
function getClauseRanges({ text, clauses }) {
  const characters = Array.from(text);
  return clauses.map((offsets) => offsets.map((offset) => characters.slice(0, offset).join("").length));
}

// Returns the ranges of `text` to show at first: each of `ranges` with its context, or else the opening.
function selectExcerpts(text, ranges) {
  const windows = ranges.map(([start, end]) => [start - AROUND, end + AROUND]);
  // An omission shorter than AROUND saves too little. It ends at a nearby space if there is one,
  // and never inside a surrogate pair.
  const adjustOffset = (offset) => (offset < AROUND ? 0 : offset > text.length - AROUND ? text.length
    : offset + Math.max(text.slice(offset, offset + 20).search(/\s/), /[\udc00-\udfff]/.test(text[offset])));
  return mergeRanges((windows.length ? windows : [[0, 2 * AROUND]]).map((range) => range.map(adjustOffset)));
}

function renderReview(review) {
  const facts = [review.topicShare != null && `${Math.round(100 * review.topicShare)}% this topic`,
    review.item, review.date, review.rating != null ? `rated ${review.rating}` : review.label,
    ...review.groups.map(([, value]) => value), `review ${review.id}`];
  const text = replaceLineBreaks(review.text);
  const matches = findMatches(text, view.patterns);
  const clauses = getClauseRanges(review);
  const marks = [...clauses, ...findMatches(text, view.topicPatterns)];
  const renderText = (range) => highlightMatches(text, matches, range);
  const renderExcerpts = (excerpts) => renderRanges([0, text.length], excerpts,
    (excerpt) => renderRanges(excerpt, marks, (mark) => make("mark", {}, renderText(mark)), renderText),
    ([start, end]) => (end > start ? " … " : ""));
  const excerpts = selectExcerpts(text, matches.length ? [...clauses, ...matches] : marks);
  const paragraph = make("p", { dir: "auto", tabIndex: -1 }, renderExcerpts(excerpts));
  const button = make("button", {}, "Whole review");
  button.onclick = () => {
    paragraph.replaceChildren(...renderExcerpts([[0, text.length]]));
    paragraph.focus();
    button.remove();
  };
  const isTruncated = excerpts[0][1] - excerpts[0][0] < text.length;
  return make("article", {}, faint(facts.filter(Boolean).join(" · ")), paragraph, isTruncated && button);
}

async function showMore() {
  const [own, from] = [view, shown.children.length];
  const reviews = await fetchReviews(own.hits.slice(from, from + SCREEN), own.list);
  if (view !== own || from !== shown.children.length) return;
  shown.append(...reviews.map(renderReview));
  more.hidden = shown.children.length >= own.hits.length;
}

function updateStatus() {
  const part = view.hits === view.all ? "" : ` of ${number(view.all.length)} match`;
  const order = view.list.share ? "in order of how much they use the topic" : "in random order";
  const hint = view.all.length && !view.hits.length ? " Search matches whole words; crash* also matches longer ones." : "";
  status.textContent = view.unknown ?? `${count(view.hits.length, "review")}${part}${view.hits.length > 1 ? `, ${order}` : ""}.${hint}`;
}

async function exportHits() {
  const { filters } = view;
  const selection = {
    aspect: filters.get("aspect"), polarity: filters.get("polarity"), point: filters.get("point"),
    topic: getTopic(filters)?.name, query: filters.get("q"),
  };
  // As in the report's own CSVs, text that a spreadsheet would run gets an apostrophe.
  const formatCell = (value) => `"${String(value ?? "").replace(/^(?=\s*[=+\-@])(?!-?\d+(\.\d+)?$)/, "'").replaceAll('"', '""')}"`;
  const formatRow = (cells) => `${cells.map(formatCell).join(",")}\r\n`;
  const [leading, trailing] = [["review_id", "item", "date", "rating", "label"], ["clauses", "text", ...Object.keys(selection)]];
  const groupNames = Object.keys(about.groups).map((name) => ([...leading, ...trailing].includes(name) ? `group ${name}` : name));
  const rows = [formatRow([...leading, ...groupNames, ...trailing])];
  const addRow = (_, review) => {
    const { id, item, date, rating, label, groups, text } = review;
    const clauses = getClauseRanges(review).map((range) => text.slice(...range)).join(" | ");
    rows.push(formatRow([id, item, date, rating, label, ...groups.map(([, value]) => value), clauses, text, ...Object.values(selection)]));
  };
  if (!(await readAll(view, view.hits, "Exporting", addRow))) return;
  const labels = [selection.aspect, selection.polarity, selection.topic, selection.query,
    ...["item_id", "value", "first_day", "last_day", "point"].map((name) => filters.get(name))];
  const stem = ["reviews", ...labels].join(" ").match(/[\p{L}\p{N}\p{M}]+/gu).join("-");
  const href = URL.createObjectURL(new Blob(["\ufeff"].concat(rows), { type: "text/csv" }));
  make("a", { href, download: `${Array.from(stem).slice(0, MAX_FILE_NAME_LENGTH).join("")}.csv` }).click();
  updateStatus();
}

function renderHeading(filters) {
  const get = (name) => filters.get(name);
  const topic = getTopic(filters);
  const sign = get("polarity") === "negative" ? "Complaints" : "Praise";
  const title = topic ? `Topic: ${topic.name}` : filters.has("aspect") ? `${sign}: ${get("aspect")}` : "Reviews";
  document.title = document.querySelector("h1").textContent = title;
  shown.className = topic?.block ?? (get("polarity") === "negative" ? "negative" : "positive");
  const limits = [
    topic && `The reviews whose main topic this is, with its words marked: ${topic.words.join(", ")}`,
    topic?.listed < topic?.total && `The ${number(topic.listed)} that use it most, of ${number(topic.total)}`,
    get("point") && `“${get("point")}”`, get("item_id") && (about.titles[about.ids.indexOf(get("item_id"))] ?? get("item_id")),
    get("column") && `${get("column")}: ${get("value")}`, get("first_day") && `${get("first_day")} to ${get("last_day")}`,
    !topic && about.read < about.total && `Among ${number(about.read)} of the ${number(about.total)} reviews`,
  ];
  document.getElementById("about").textContent = limits.filter(Boolean).join(" · ");
}

// Shows the reviews that the address selects, including by its query.
async function renderAddress() {
  const filters = getFilters();
  const patterns = parseQuery(filters.get("q") ?? "");
  const topicPatterns = getTopic(filters)?.terms.flatMap((term) => parseQuery(`"${term}"`)) ?? [];
  const current = (view = { list: {}, all: [], hits: [], filters, patterns, topicPatterns });
  renderHeading(filters);
  search.value = filters.get("q") ?? "";
  status.textContent = "Loading…";
  shown.replaceChildren();
  more.hidden = exportButton.disabled = true;
  Object.assign(current, await select(filters));
  if (view !== current) return;
  const addMatch = (hit, review) => matchesAll(normalizeText(replaceLineBreaks(review.text)), patterns) && current.hits.push(hit);
  if (!patterns.length) current.hits = current.all;
  else if (!(await readAll(current, current.all, "Searching", addMatch))) return;
  await showMore();
  if (view !== current) return;
  exportButton.disabled = false;
  updateStatus();
}

function submitQuery() {
  const filters = getFilters();
  const query = search.value.trim();
  if (query === (filters.get("q") ?? "")) return;
  if (query) filters.set("q", query);
  else filters.delete("q");
  history.pushState(null, "", `#${filters}`);
  renderAddress();
}

addEventListener("unhandledrejection", (event) => { status.textContent = event.reason.message; });
addEventListener("hashchange", renderAddress);
// Jupyter serves the page in a sandbox, where no form is submitted and nothing is downloaded.
// Enter in the box clicks the form's first button.
document.querySelector("form button").onclick = (event) => { event.preventDefault(); submitQuery(); };
exportButton.hidden = origin === "null" && location.protocol !== "file:";
search.oninput = () => search.value || submitQuery();
exportButton.onclick = exportHits;
more.onclick = showMore;
renderAddress();
