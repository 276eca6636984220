"use strict";
const filter = document.getElementById("filter");
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const textOf = (nodes) => nodes.map((node) => node.textContent).join(" ").toLowerCase();
const links = all("#index a");
const aliases = all("#aliases tr").slice(1);
let families = null; // their text is gathered at the first search

function gather() {
  return all("article").map((article, index) => ({
    article,
    link: links[index],
    more: article.querySelector(".more"),
    text: textOf(all("h4 a, .prose", article)),
    variants: all(".variant", article).map((node) => ({
      node,
      text: textOf(all("summary > *, .does", node)),
    })),
  }));
}

// A variant is shown if every word is in its name, syntax, meaning or description.
function search() {
  const words = filter.value.toLowerCase().split(/\s+/).filter(Boolean);
  const matches = (text) => words.every((word) => text.includes(word));
  families ??= gather();
  let count = 0;
  for (const { article, link, more, text, variants } of families) {
    for (const variant of variants) variant.node.hidden = !matches(`${text} ${variant.text}`);
    const shown = variants.filter(({ node }) => !node.hidden).length;
    article.hidden = link.hidden = !shown;
    count += shown > 0;
    if (more) {
      const rest = shown - !variants[0].node.hidden;
      more.hidden = !rest;
      more.open = shown < variants.length;
      more.firstChild.textContent = `${rest} more variant${rest === 1 ? "" : "s"}`;
    }
  }
  for (const row of aliases) row.hidden = !matches(textOf([...row.cells]));
  for (const group of all(".group, .links, #instructions")) {
    group.hidden = !group.querySelector(":is(article, .links > a):not([hidden])");
  }
  for (const section of all("#aliases")) section.hidden = aliases.every((row) => row.hidden);
  const found = document.getElementById("found");
  found.hidden = !words.length;
  found.textContent = `${count} of ${families.length} instructions match.`;
  document.body.classList.toggle("filtering", words.length > 0);
}

filter.oninput = () => {
  search();
  scrollTo(0, 0);
};
// A link to a section that the filter hides must clear the filter first.
document.onclick = ({ target }) => {
  const link = target.closest("a");
  if (link && filter.value && !link.hash.startsWith("#op-")) {
    filter.value = "";
    search();
  }
};
document.onkeydown = (event) => {
  if (event.key !== "/" || document.activeElement === filter) return;
  event.preventDefault();
  filter.focus();
};
