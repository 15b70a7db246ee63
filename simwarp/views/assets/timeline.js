const MOST_NAMED = 8;

// A program's launches and copies: a row for each stream, and work that nothing orders in one column.
class Timeline {
  constructor({ rows, items }, open) {
    this.items = items;
    const box = byId("timeline"), longest = Math.max(1, ...items.map((item) => item.cycles));
    const columns = Math.max(0, ...items.map((item) => item.column)) + 1;
    box.style.gridTemplateColumns = `max-content repeat(${columns}, minmax(84px, 170px))`;
    rows.forEach((name, row) => (box.appendChild(element("div", "stream", name)).style.gridRow = row + 1));
    this.buttons = items.map((item, number) => {
      const button = element("button", item.kind, element("b", "", item.name), element("small", "", item.caption));
      button.classList.toggle("fails", item.fails);
      button.title = [item.name, ...item.facts].join(", ");
      button.style.gridArea = `${item.row + 1} / ${item.column + 2}`;
      button.style.setProperty("--share", `${(100 * item.cycles) / longest}%`);
      button.onclick = () => open(number);
      return box.appendChild(button);
    });
    this.rows = rows;
    byId("program").hidden = false;
  }

  unordered(number) {
    const { items } = this, before = new Set([number]), after = new Set([number]);
    for (let n = number; n >= 0; n--) if (before.has(n)) items[n].follows.forEach((each) => before.add(each));
    for (let n = number; n < items.length; n++) if (items[n].follows.some((each) => after.has(each))) after.add(n);
    return items.map((item, n) => item.device === items[number].device && !before.has(n) && !after.has(n));
  }

  // For work that has no steps to show.
  describe(number) {
    const { items, rows } = this, unordered = this.unordered(number);
    const list = (heading, chosen) => {
      const lines = chosen.slice(0, MOST_NAMED).map((n) => `  ${items[n].name} in ${rows[items[n].row]}, at ${items[n].place}`);
      if (chosen.length > MOST_NAMED) lines.push(`  and ${chosen.length - MOST_NAMED} more`);
      return lines.length ? [heading, ...lines].join("\n") : "";
    };
    const all = [...items.keys()];
    return [
      list("It starts after:", items[number].follows),
      list("It ends before:", all.filter((n) => items[n].follows.includes(number))),
      list("It may run at the same time as:", all.filter((n) => unordered[n])),
    ];
  }

  select(number) {
    const item = this.items[number], unordered = this.unordered(number), box = byId("timeline");
    this.buttons.forEach((button, n) => {
      button.ariaPressed = n === number;
      button.classList.toggle("unordered", unordered[n]);
    });
    const chosen = this.buttons[number], left = chosen.offsetLeft - box.scrollLeft;
    if (left < box.firstChild.offsetWidth || left + chosen.offsetWidth > box.clientWidth) {
      box.scrollLeft = chosen.offsetLeft - box.clientWidth / 2;
    }
    reveal(box, chosen, 0);
    const count = unordered.filter(Boolean).length;
    const beside = count ? ` It may run at the same time as the ${count > 1 ? `${count} that are` : "one that is"} dashed.` : "";
    const facts = [` in ${this.rows[item.row]}`, ...item.facts].join(", ");
    const parts = [element("b", "", item.name), `${facts}.${beside}`];
    if (item.place) parts.push(element("div", "", element("small", "", `${item.place}: `), element("code", "", item.source)));
    if (item.report && item.traced) {
      parts.push(element("details", "", element("summary", "", "Its report"), element("pre", "", item.report)));
    }
    byId("activity").replaceChildren(...parts);
  }
}
