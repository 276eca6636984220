"use strict";
// Text from the input reaches the page only as text nodes.
const functions = JSON.parse(document.getElementById("data").textContent);
const chooser = document.getElementById("function");
const main = document.getElementById("columns");
const COLOURS = 6;
let chosen = []; // each has a value's name or none, its kin, an input line or 0, and a colour

function element(name, className, ...children) {
  const made = document.createElement(name);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

const textOf = ([, parts]) => parts.map((part) => (Array.isArray(part) ? part[0] : part)).join("");

// Whether each row is new. Labels are numbered afresh by every pass, which is no change.
function novelty(rows, before) {
  const key = (row) => textOf(row).replace(/\.L\w+|\bb\d+\b/g, "");
  const left = new Map();
  for (const row of before) left.set(key(row), (left.get(key(row)) || 0) + 1);
  return rows.map((row) => {
    const count = left.get(key(row)) || 0;
    left.set(key(row), count - 1);
    return count <= 0;
  });
}

function drawRow([line, parts], isNew) {
  const row = element("div", isNew ? "row new" : "row");
  if (line) row.dataset.line = line;
  for (const part of parts) {
    if (Array.isArray(part)) {
      const value = element("span", "value", part[0]);
      value.dataset.value = value.title = part[1];
      row.append(value);
    } else {
      row.append(part);
    }
  }
  return row;
}

function drawRules(heading, rules, open) {
  if (!rules?.length) return [];
  const list = element("details", "", element("summary", "", `${heading} (${rules.length})`));
  list.open = open;
  for (const { name, count, place, text } of rules) {
    const rule = element("div", "rule", name, count > 1 ? ` ×${count}` : "");
    const unaligned = text.replace(/: +/, ": ");
    if (text) rule.append(element("small", "", place), element("pre", "", unaligned));
    list.append(rule);
  }
  return [list];
}

function drawNotes(column) {
  const notes = [
    ...drawRules("Rules that fired", column.rules, true),
    ...drawRules("Folds tried", column.attempts, true),
    ...drawRules("Instructions chosen", column.selected, false),
  ];
  const counters = Object.entries(column.counters || {}).map((pair) => pair.join(" "));
  if (counters.length) {
    const list = element("pre", "counters", counters.join("\n"));
    notes.push(element("details", "", element("summary", "", "Counters"), list));
  }
  return notes.length ? [element("div", "notes", ...notes)] : [];
}

// A column's rows are drawn when it is first opened.
function drawColumn(column, previous) {
  const rows = column.rows || previous.rows;
  const comparable = column.rows && previous?.form === column.form;
  const fresh = comparable ? novelty(rows, previous.rows) : [];
  const added = fresh.filter(Boolean).length;
  let summary = column.rows ? column.form : "unchanged";
  if (comparable) {
    const removed = previous.rows.length - rows.length + added;
    summary = added || removed ? `+${added} −${removed}` : "reordered";
  }
  const title = element("button", "title", element("b", "", column.name));
  title.append(element("small", "", summary));
  const section = element("section", column.rows ? "column" : "column unchanged", title);
  section.dataset.pass = column.name;
  section.fold = (folded) => {
    section.classList.toggle("folded", folded);
    title.setAttribute("aria-expanded", !folded);
    if (folded || section.children.length > 1) return;
    const list = element("div");
    rows.forEach((row, index) => list.append(drawRow(row, fresh[index])));
    section.append(element("div", "rows", list), ...drawNotes(column));
  };
  title.onclick = () => {
    section.fold(!section.classList.contains("folded"));
    paint();
  };
  return section;
}

function openColumns(wanted) {
  for (const section of main.children) section.fold(!wanted(section));
  paint();
}

const changed = (section) => !section.classList.contains("unchanged");
const atAnEnd = (section) => section === main.firstChild || section === main.lastChild;

function show() {
  let previous = null;
  main.replaceChildren();
  for (const column of functions[chooser.selectedIndex].columns) {
    main.append(drawColumn(column, previous));
    if (column.rows) previous = column;
  }
  chosen = [];
  openColumns(changed);
}

function paint() {
  for (const marked of main.querySelectorAll(".chosen, .related")) {
    marked.className = marked.className.replace(/ (chosen|related|c\d)\b/g, "");
  }
  const mark = (node, kind, { colour }) => {
    if (!node.classList.contains(kind)) node.classList.add(kind, `c${colour}`);
  };
  for (const value of main.querySelectorAll(".value")) {
    const choice = chosen.find(({ kin }) => kin.has(value.dataset.value));
    if (choice) mark(value, "chosen", choice);
    if (choice && !value.textContent) mark(value.parentNode, "related", choice);
  }
  for (const choice of chosen) {
    const rows = main.querySelectorAll(`.row[data-line="${choice.line}"]`);
    for (const row of rows) mark(row, "related", choice);
  }
  const chips = chosen.map((choice) => {
    const chip = element("button", `c${choice.colour}`, `${choice.name || `line ${choice.line}`} ×`);
    chip.onclick = () => toggle(choice.name, choice.line);
    return chip;
  });
  document.getElementById("chosen").replaceChildren(...chips);
  document.getElementById("hint").hidden = chosen.length > 0;
}

// A value, all that passes put in its place, and all that it took the place of.
function kinOf(name) {
  const follow = (from, to) => {
    const next = new Map();
    for (const pair of functions[chooser.selectedIndex].replacements) {
      next.set(pair[from], [...(next.get(pair[from]) || []), pair[to]]);
    }
    const found = new Set([name]);
    for (const one of found) for (const other of next.get(one) || []) found.add(other);
    return found;
  };
  return new Set([...follow(0, 1), ...follow(1, 0)]);
}

// Returns the new choice, if it made one.
function toggle(name, line) {
  const old = chosen.find((one) => (name ? one.kin.has(name) : !one.name && one.line === line));
  if (!old && chosen.length === COLOURS) chosen.shift();
  let colour = 0;
  while (chosen.some((one) => one.colour === colour)) colour += 1;
  chosen = old ? chosen.filter((one) => one !== old) : [...chosen, { name, kin: kinOf(name), line, colour }];
  paint();
  return old ? null : chosen.at(-1);
}

// Bring a choice into view in every column but the one that was clicked.
function reveal({ colour }, clicked) {
  for (const rows of main.querySelectorAll(".rows")) {
    const row = rows.querySelector(`.related.c${colour}`) || rows.querySelector(`.c${colour}`);
    if (!row || rows.contains(clicked)) continue;
    const below = row.offsetTop - rows.scrollTop;
    if (below < 0 || below > rows.clientHeight - 40) {
      rows.scrollTop = row.offsetTop - rows.clientHeight / 3;
    }
  }
}

main.onclick = ({ target }) => {
  const row = target.closest(".row");
  if (!row || !getSelection().isCollapsed) return;
  const name = target.dataset.value;
  const origins = new Map(functions[chooser.selectedIndex].origins);
  const line = name ? origins.get(name) || 0 : Number(row.dataset.line || 0);
  const choice = (name || line) && toggle(name, line);
  if (choice) reveal(choice, row);
};
document.onkeydown = ({ key }) => {
  if (key !== "Escape") return;
  chosen = [];
  paint();
};
document.getElementById("ends").onclick = () => openColumns(atAnEnd);
document.getElementById("changes").onclick = () => openColumns(changed);

// The address names the function, so that reloading after a change keeps it.
const address = (name) => `#${encodeURIComponent(name.toWellFormed?.() ?? name)}`;
for (const { name } of functions) chooser.append(element("option", "", name));
chooser.selectedIndex = Math.max(0, functions.findIndex(({ name }) => address(name) === location.hash));
chooser.onchange = () => {
  history.replaceState(null, "", address(functions[chooser.selectedIndex].name));
  show();
};
show();
