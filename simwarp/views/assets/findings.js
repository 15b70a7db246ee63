const letter = (number) => String.fromCharCode(65 + number);

// A click on a finding opens it, with all its sites, and goes to the last that a trace holds.
class Findings {
  constructor(findings, goTo) {
    this.goTo = goTo;
    this.entries = findings.map((finding) => this.entry(finding));
    byId("findings").hidden = !findings.length;
    byId("findings").append(...this.entries.map((entry) => entry.node));
  }

  entry(finding) {
    const times = finding.count > 1 ? ` (${finding.count.toLocaleString("en")} times)` : "";
    const head = element("button", "", finding.text + times), body = element("div");
    const entry = { finding, head, body, node: element("div", "finding", head, body) };
    entry.buttons = finding.sites.map((site, number) => this.site(entry, site, number));
    body.append(...entry.buttons);
    if (finding.around) body.append(this.around(finding.around));
    if (finding.reason) body.append(element("p", "reason", finding.reason));
    if (finding.help) body.append(element("p", "help", element("b", "", "help: "), finding.help));
    body.hidden = true;
    head.ariaExpanded = false;
    head.onclick = () => this.open(entry);
    return entry;
  }

  site(entry, site, number) {
    const value = site.value && `, with the value ${site.value}`;
    const button = element(
      "button", "site", element("span", "letter", letter(number)), ` ${site.place}: ${site.text}${value}`,
      element("code", "", site.source), element("small", "", site.missing),
    );
    button.disabled = site.activity === null;
    button.onclick = () => this.choose(entry, site);
    return button;
  }

  around({ name, elements, clash, rows }) {
    const cells = (texts) => texts.map((text, n) => [text, text !== null && elements[n] === clash ? "culprit" : ""]);
    const table = element("table", "around", tableRow("", name, elements.map((n) => [`[${n}]`, ""])));
    for (const { label, lanes } of rows) table.append(tableRow("", `${label}, in lane`, cells(lanes)));
    return element("div", "scroll", table);
  }

  expand(entry) {
    for (const each of this.entries) {
      each.body.hidden = each !== entry;
      each.head.ariaExpanded = each === entry;
    }
    if (entry) byId("findings").scrollTop = entry.node.offsetTop;
  }

  open(entry) {
    const { sites } = entry.finding;
    this.expand(entry);
    return this.choose(entry, sites.findLast((s) => s.step !== null) ?? sites.findLast((s) => s.activity !== null));
  }

  choose(entry, site) {
    entry.buttons.forEach((button, number) => (button.ariaCurrent = entry.finding.sites[number] === site));
    return site && this.goTo(site, entry.finding.sites);
  }
}
