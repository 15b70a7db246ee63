// Joins the timeline, the findings and the steps. A page of one launch has no timeline.
class Page {
  constructor(data) {
    this.data = data;
    this.traces = new Map();
    byId("title").append(data.heading, element("small", "", data.about));
    this.timeline = data.timeline && new Timeline(data.timeline, (number) => this.choose(number));
    this.findings = new Findings(data.findings, (site, sites) => this.open(site.activity, site, sites));
  }

  async start() {
    const [first] = this.findings.entries;
    if (first) await this.findings.open(first);
    if (this.number === undefined) await this.open(this.data.first);
  }

  choose(number) {
    const isOwn = (site) => site.activity === number;
    const entry = this.findings.entries.find(({ finding }) => finding.sites.some(isOwn));
    this.findings.expand(entry);
    return entry ? this.findings.choose(entry, entry.finding.sites.findLast(isOwn)) : this.open(number);
  }

  async open(number, site, sites = []) {
    const { data } = this, packed = data.traces[number];
    this.number = number;
    delete document.body.dataset.ready;
    if (packed && !this.traces.has(number)) this.traces.set(number, Trace.read(packed));
    const trace = await this.traces.get(number);
    if (this.number !== number) return;
    this.timeline?.select(number);
    for (const id of ["controls", "code", "values"]) byId(id).hidden = !trace;
    byId("untraced").hidden = Boolean(trace);
    byId("notice").textContent = packed?.notice ?? "";
    byId("notice").hidden = !packed?.notice;
    if (trace) {
      if (this.viewer?.trace !== trace) this.viewer = new Viewer(trace);
      this.viewer.point(site, sites);
    } else {
      const item = data.timeline.items[number], why = item.kind === "launch" && data.untraced;
      byId("untraced").textContent = [why, ...this.timeline.describe(number), item.report].filter(Boolean).join("\n\n");
    }
    document.body.dataset.ready = "yes";
  }
}

window.onmessage = ({ source, data }) => {
  if (source === parent && data?.light) document.documentElement.className = data.light === "true" ? "light" : "dark";
};
new Page(JSON.parse(byId("data").textContent)).start();
