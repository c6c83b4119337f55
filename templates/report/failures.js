"use strict";
// Sorting and filtering. The page is whole without this, so the controls are made here.
const words = new Intl.Collator("en", { numeric: true });
const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

function sortBy(table, heading, rows) {
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  const text = (row) => row.cells[heading.cellIndex].textContent.trim();
  const number = (row) => parseFloat(text(row).replaceAll(",", "").replace("\u2212", "-"));
  const byNumber = (a, b) => isNaN(number(a)) - isNaN(number(b)) || sign * (number(a) - number(b)) || 0;
  const byText = (a, b) => sign * words.compare(text(a), text(b));
  for (const other of heading.parentElement.cells) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  table.tBodies[0].append(...rows.toSorted(heading.classList.contains("n") ? byNumber : byText));
}

function addFilter(table, rows) {
  const field = element("input", { type: "search", placeholder: "Filter by words", ariaLabel: "Filter the rows" });
  const count = element("output");
  field.addEventListener("input", () => {
    const wanted = field.value.toLowerCase().split(/\s+/);
    for (const row of rows) {
      const text = Array.from(row.cells, (cell) => cell.textContent).join(" ").toLowerCase();
      row.hidden = !wanted.every((word) => text.includes(word));
    }
    count.value = field.value && `${rows.filter((row) => !row.hidden).length} of the ${rows.length} rows here`;
  });
  table.before(element("p", { className: "filter note" }));
  table.previousSibling.append(field, count);
}

for (const table of document.querySelectorAll("table.sortable")) {
  const rows = Array.from(table.tBodies[0]?.rows ?? []);
  if (rows.length < 2) continue;
  for (const heading of table.querySelectorAll("thead th:not(.plot)")) {
    const button = element("button", { type: "button", onclick: () => sortBy(table, heading, rows) });
    button.append(...heading.childNodes);
    heading.append(button);
  }
  if (rows.length > 4) addFilter(table, rows);
}

function reveal(address) {
  const target = document.getElementById(address.slice(1));
  if (target?.matches("details")) target.open = true;
  if (target?.hidden) target.hidden = false;
}
addEventListener("click", (event) => reveal(event.target.closest("a")?.hash ?? ""));
addEventListener("hashchange", () => reveal(location.hash));
reveal(location.hash);
