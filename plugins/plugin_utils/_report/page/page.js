// The address holds the filters and the order, so Back, a reload and a link that is sent on all show the same.
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const byId = id => document.getElementById(id);
const plain = text => text.toLowerCase().replace(/\s+/g, " ").trim();
const counted = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;
// A line for each, so that a phrase does not run from one cell into the next.
const textOf = elements => elements.map(element => plain(element.textContent)).join("\n");

const controls = {search: byId("search"), verdict: byId("state"), host: byId("host")};
const headings = all("#gpus th");
const hosts = new Map(all("#hosts > details").map(details => [details.dataset.host, details]));
const rows = all("#gpus tbody tr").map(row => ({
  row,
  ranks: row.dataset.ranks.split(" ").map(Number),
  text: [row.dataset.state, row.cells[3].title, textOf([...row.cells, ...all(".searched", hosts.get(row.dataset.host))])].join("\n"),
}));
let order = "", picked = null;

// Commas part the phrases. One in quotes matches only whole words.
function matchers(search) {
  return (plain(search).match(/"[^"]+"|[^,\s"][^,]*/g) || []).map(term => {
    const quoted = term.match(/^"(.+)"$/);
    if (!quoted) return text => text.includes(term.trim());
    const escaped = quoted[1].replace(/[^\w ]/g, "\\$&");
    const pattern = new RegExp(`(^|[^\\w.-])${escaped}(?![\\w-]|\\.\\w)`);
    return text => pattern.test(text);
  });
}

function filterRows() {
  const {search, verdict, host} = controls, wanted = matchers(search.value);
  for (const {row, text} of rows) {
    const hasVerdict = ["", row.dataset.state, row.dataset.run].includes(verdict.value);
    row.hidden = !(hasVerdict && ["", row.dataset.host].includes(host.value) && wanted.every(matches => matches(text)));
  }
  return rows.filter(({row}) => !row.hidden).map(({row}) => row.dataset.host);
}

function filterCause(cause, shown) {
  const affected = new Set();
  for (const list of all("[data-hosts]", cause)) {
    const names = JSON.parse(list.dataset.hosts);
    const labels = JSON.parse(list.dataset.labels).filter((_label, index) => shown.has(names[index]));
    names.filter(name => shown.has(name)).forEach(name => affected.add(name));
    list.closest("li").hidden = labels.length === 0;
    list.querySelector("span").textContent = labels.join(", ");
    all("summary", list).forEach(summary => { summary.textContent = counted(labels.length, "host"); });
  }
  for (const fix of all(":scope > div", cause)) fix.hidden = all("li", fix).every(item => item.hidden);
  cause.querySelector(".count").textContent = `on ${counted(affected.size, "host")}`;
  cause.hidden = affected.size === 0;
}

function pick(details) {
  if (details === picked) return;
  if (picked) picked.open = false;
  picked = details;
  if (picked) {
    picked.open = true;
    byId("picked").append(byId("each-host"));
  } else {
    byId("fleet").before(byId("each-host"));
  }
}

function filter() {
  const ofRows = filterRows(), shown = new Set(ofRows), causes = all("#causes > details");
  for (const [name, details] of hosts) details.hidden = !shown.has(name);
  causes.forEach(cause => filterCause(cause, shown));
  pick(shown.size === 1 ? hosts.get(ofRows[0]) : null);
  all(".tile").forEach(tile => tile.setAttribute("aria-pressed", tile.dataset.state === controls.verdict.value));
  byId("shown").textContent = `${shown.size} of ${counted(hosts.size, "host")}, in ${counted(ofRows.length, "row")}`;
  byId("clear").hidden = Object.values(controls).every(control => !control.value);
  byId("nothing").hidden = shown.size > 0;
  byId("no-causes").hidden = causes.some(cause => !cause.hidden);
}

// A heading's text, after a dash for descending. Rows with no value, whose rank is 0, come last either way.
function sort(wanted) {
  if (wanted === order) return;
  order = wanted;
  const sign = order.startsWith("-") ? -1 : 1;
  const column = headings.findIndex(heading => heading.textContent === order.replace(/^-/, ""));
  const compare = (a, b) => !a.ranks[column] - !b.ranks[column] || sign * (a.ranks[column] - b.ranks[column]);
  headings.forEach(heading => heading.removeAttribute("aria-sort"));
  headings[column]?.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  document.querySelector("#gpus tbody").append(...(column < 0 ? rows : [...rows].sort(compare)).map(({row}) => row));
}

function followAddress() {
  const asked = new URLSearchParams(location.hash.slice(1));
  for (const [name, control] of Object.entries(controls)) {
    control.value = asked.get(name) || "";
    if (control.selectedIndex < 0) control.value = "";
  }
  sort(asked.get("sort") || "");
  filter();
  byId("rows").scrollTop = history.state?.top || 0;
}

function address() {
  const values = [...Object.entries(controls).map(([name, control]) => [name, control.value]), ["sort", order]];
  return `#${new URLSearchParams(values.filter(([, value]) => value))}`;
}

// A choice is a step that Back undoes. Typing and sorting only amend the step.
function choose(values) {
  history.replaceState({top: byId("rows").scrollTop}, "");
  for (const [name, value] of Object.entries(values)) controls[name].value = value;
  filter();
  history.pushState(null, "", address());
}

function amend() {
  byId("rows").scrollTop = 0;
  history.replaceState(null, "", address());
}

controls.host.append(...[...hosts.keys()].sort(new Intl.Collator(undefined, {numeric: true}).compare).map(name => new Option(name, name)));
controls.search.addEventListener("input", () => { filter(); amend(); });
controls.verdict.addEventListener("change", () => choose({}));
controls.host.addEventListener("change", () => choose(controls.host.value ? {search: "", verdict: ""} : {}));
for (const tile of all(".tile")) {
  const {state} = tile.dataset;
  tile.addEventListener("click", () => choose({search: "", host: "", verdict: controls.verdict.value === state ? "" : state}));
}
for (const heading of headings) {
  const name = heading.textContent;
  heading.addEventListener("click", () => { sort(order === name ? `-${name}` : name); amend(); });
}
document.addEventListener("click", event => {
  const link = event.target.closest("#gpus a, #clear");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  choose({search: "", verdict: "", host: link.closest("tr")?.dataset.host || ""});
});
addEventListener("popstate", followAddress);
addEventListener("pageshow", followAddress);

// For a browser whose style sheets cannot open them. A host is printed only if its reader has opened it.
let openedToPrint = [];
addEventListener("beforeprint", () => {
  openedToPrint = all("details:not([open], #hosts > *)");
  openedToPrint.forEach(details => { details.open = true; });
});
addEventListener("afterprint", () => openedToPrint.forEach(details => { details.open = false; }));
followAddress();
