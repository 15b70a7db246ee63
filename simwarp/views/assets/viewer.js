const MOST_INSTRUCTIONS = 12, SHARED_CELLS = 1024, SHARED_COLUMNS = 32;

// Steps through one trace.
class Viewer {
  constructor(trace) {
    this.trace = trace;
    const { data } = trace;
    this.sites = [];
    byId("warp").replaceChildren();
    data.warps.forEach((name, number) => byId("warp").add(new Option(name, number)));
    if (data.warps.length > 1) byId("warp").add(new Option("every warp, as they ran", "all"));
    const moves = {
      first: () => this.go(0),
      back: () => this.go(this.position - 1),
      forward: () => this.go(this.position + 1),
      last: () => this.go(Infinity),
    };
    for (const [id, move] of Object.entries(moves)) byId(id).onclick = move;
    byId("position").oninput = (event) => this.go(Number(event.target.value));
    byId("unit").onchange = byId("warp").onchange = () => this.plan(this.stop.at(-1));
    const keys = { ArrowLeft: moves.back, ArrowRight: moves.forward, Home: moves.first, End: moves.last };
    document.onkeydown = (event) => {
      if (!keys[event.key] || event.altKey || event.metaKey || byId("controls").hidden) return;
      event.preventDefault();
      keys[event.key]();
    };
    window.onresize = () => this.go(this.position);
    this.plan(0);
  }

  // Marks the lines of a finding's sites, and goes to one of them if the trace holds it.
  point(site, sites) {
    this.sites = sites;
    this.file = null;
    this.site = Number.isInteger(site?.step) ? site : null;
    if (!this.site) return this.go(this.position);
    byId("warp").value = this.trace.warpOf[site.step];
    this.plan(site.step);
    byId("values").scrollTop = 0;
    reveal(byId("values"), [...byId("lanes").querySelectorAll(".culprit")].at(-1), 0);
  }

  // The site that was gone to, while its step is shown.
  get culprit() {
    return this.site && this.stop.includes(this.site.step) ? this.site : null;
  }

  get stop() {
    return this.stops[this.position];
  }

  // A stop is the steps that one press of a button runs. Goes to the one that reaches `step`.
  plan(step) {
    const { trace } = this, chosen = byId("warp").value, byLine = byId("unit").value === "line";
    const stops = new Map();
    for (const warp of chosen === "all" ? trace.warps : [trace.warps[chosen]]) {
      for (const each of warp.steps) {
        const key = byLine ? trace.place(each) : each;
        if (!stops.has(key)) stops.set(key, []);
        stops.get(key).push(each);
      }
    }
    this.stops = [...stops.values()].sort((a, b) => a.at(-1) - b.at(-1));
    byId("position").max = this.stops.length - 1;
    const stayed = chosen === "all" || Number(chosen) === trace.warpOf[step];
    this.go(stayed ? this.stops.findIndex((stop) => stop.includes(step)) : 0);
  }

  placeOf(stop) {
    return byId("unit").value === "line" ? this.trace.place(stop[0]) : stop[0];
  }

  runTo(file, line) {
    const count = this.stops.length;
    for (let ahead = 1; ahead <= count; ahead++) {
      const position = (this.position + ahead) % count;
      const there = this.trace.instruction(this.placeOf(this.stops[position]));
      if (there.file === file && there.line === line) return this.go(position);
    }
  }

  go(position) {
    const last = this.stops.length - 1;
    this.position = Math.max(0, Math.min(position, last));
    byId("position").value = this.position;
    byId("count").textContent = `${this.position + 1} of ${last + 1}`;
    byId("first").disabled = byId("back").disabled = this.position === 0;
    byId("last").disabled = byId("forward").disabled = this.position === last;
    const place = this.placeOf(this.stop);
    this.showSource(this.trace.instruction(place));
    this.showLanes(place);
    this.showShared();
  }

  showSource({ file, line }) {
    const box = byId("source"), { code, sources } = this.trace.data;
    if (file !== this.file) {
      this.file = file;
      const runs = new Set(Object.values(code).filter((i) => i.file === file).map((i) => i.line));
      const known = sources[file].map((_, index) => index + 1);
      const numbers = [...new Set([...known, ...runs])].sort((a, b) => a - b);
      this.lines = new Map(numbers.map((number) => {
        const text = sources[file][number - 1] ?? "(no source for this line)";
        const label = element("span", "", number), row = element("div", runs.has(number) ? "runs" : "", label, text);
        const letters = this.sites.map((site, n) => (site.file === file && site.line === number ? letter(n) : ""));
        if (letters.some(Boolean)) label.dataset.sites = letters.join("");
        row.onclick = () => this.runTo(file, number);
        return [number, row];
      }));
      box.replaceChildren();
      for (const row of this.lines.values()) box.append(row);
      byId("file").textContent = `${file}; click a line to run to it`;
    }
    box.querySelector(".current")?.classList.remove("current");
    this.lines.get(line).classList.add("current");
    reveal(box, this.lines.get(line));
  }

  showLanes(place) {
    const { trace, stop, culprit } = this, { line, file } = trace.instruction(place);
    const isJump = (i) => i.action === "branch" && !i.guarded;
    const own = stop.filter((step) => {
      const instruction = trace.instruction(step);
      return step === place || step === culprit?.step || (instruction.line === line && instruction.file === file && !isJump(instruction));
    });
    const mask = own.reduce((lanes, step) => lanes | trace.mask(step), 0n);
    const live = trace.records.big(place, "live"), size = trace.lanes.length;
    const states = trace.lanes.map((n) => (has(mask, n) ? "active" : has(live, n) ? "waiting" : "exited"));
    const hex = BigInt.asUintN(size, mask).toString(16).padStart(size / 4, "0");
    const count = (state) => states.filter((each) => each === state).length;
    byId("status").textContent =
      `${trace.data.warps[trace.warpOf[place]]}, after line ${line}: mask 0x${hex}, ` +
      `${count("active")} active, ${count("waiting")} waiting, ${count("exited")} exited`;


    const blame = (cells) => cells.map(([text, kind], n) => [text, n === culprit?.lane ? `${kind} culprit` : kind]);
    const rows = [["states", "lane #", blame(states.map((state, lane) => [lane, state]))]];
    const variables = trace.variables(stop.at(-1));
    for (const [name, values] of variables) {
      const kind = (value, n) => (value?.step >= stop[0] ? "changed" : has(mask, n) ? "" : "idle");
      rows.push(["variable", name, values.map((value, n) => [value?.text, kind(value, n)])]);
    }
    // Where there are variables, the arithmetic between them is left to stepping by instruction.
    const single = byId("unit").value === "instruction";
    const computes = (i) => !variables.size && !i.opcode.startsWith("lane.source");
    const telling = (i) => (i.action ? !["note", "branch", "barrier"].includes(i.action) : computes(i));
    const shown = own.filter((step) => single || telling(trace.instruction(step)));
    const upTo = shown.indexOf(culprit?.step) + 1 || shown.length, from = Math.max(0, upTo - MOST_INSTRUCTIONS);
    for (const step of shown.slice(from, from + MOST_INSTRUCTIONS)) {
      for (const [kind, label, cells] of this.instructionRows(step, single)) {
        rows.push([kind, label, step === culprit?.step ? blame(cells) : cells]);
      }
    }
    const columns = fit(byId("lanes"), size, (width) => {
      const table = element("table");
      for (let first = 0; first < size; first += width) {
        table.append(...rows.map(([kind, label, cells]) => tableRow(kind, label, cells.slice(first, first + width))));
      }
      return table;
    });
    byId("strip").hidden = columns === size;
    byId("strip").replaceChildren(...states.map((state, lane) => {
      const cell = element("span", state);
      cell.title = `lane ${lane}: ${state}`;
      cell.onclick = () => reveal(byId("values"), byId("lanes").querySelectorAll(".states td")[lane]);
      return cell;
    }));
  }

  instructionRows(step, withInputs) {
    const { trace } = this, { text, opcode, outputs, inputs, action } = trace.instruction(step);
    const row = (className, label, texts) => [className, label, texts.map((each) => [each, ""])];
    const result = outputs.length ? 0 : action === "store" ? 1 : action === "note" ? 0 : null;
    const values = result === null ? [] : trace.operand(step, result);
    // An address is wide, and the access that uses it names the element.
    const tellsLittle = values.every((value) => value === null) || values.some((value) => value?.startsWith("0x"));
    if (!withInputs && !action && tellsLittle) return [];
    const rows = [row("instruction", withInputs ? text : opcode, values)];
    const every = trace.accesses(step);
    for (const accesses of [every.filter((a) => !a.writes), every.filter((a) => a.writes)]) {
      if (!accesses.length) continue;
      const names = new Set(accesses.map(({ array }) => array?.name ?? "")), cells = trace.lanes.map(() => null);
      for (const { lane, array, offset, address } of accesses) {
        const index = array && `[${Math.floor(offset / DTYPE_BYTES(array.dtype))}]`;
        cells[lane] = array ? (names.size > 1 ? array.name : "") + index : "0x" + address.toString(16);
      }
      rows.push(row("detail", `${accesses[0].writes ? "to" : "from"} ${names.size > 1 ? "" : [...names][0]}`.trim(), cells));
    }
    if (action === "shuffle") {
      const sources = trace.operand(step, 2).map((source) => source && String(source % trace.lanes.length));
      rows.push(row("detail", "from lane", sources));
    }
    if (withInputs && action !== "note") {
      [...outputs, ...inputs].forEach(({ name }, place) => {
        const isOutput = place < outputs.length;
        if (place !== result && /^[%p]/.test(name)) {
          rows.push(row("detail", `${isOutput ? "sets" : "reads"} ${name}`, trace.operand(step, place)));
        }
      });
    }
    return rows;
  }

  showShared(pages = new Map()) {
    const { trace, stop, culprit } = this, rank = trace.data.ranks[trace.warpOf[stop.at(-1)]];
    const arrays = trace.arrays.filter((a) => a.space === "shared" && a.size && a.rank === rank);
    const memory = arrays.length && trace.sharedMemory(stop.at(-1)), boxes = [];
    const touches = stop.flatMap((step) => trace.accesses(step));
    for (const array of arrays) {
      const item = DTYPE_BYTES(array.dtype), length = Math.floor(array.size / item), marks = new Map();
      for (const { offset, size, writes } of touches.filter((touch) => touch.array === array)) {
        for (let n = Math.floor(offset / item); n * item < offset + size; n++) {
          if (n >= 0 && n < length && marks.get(n) !== "written") marks.set(n, writes ? "written" : "read");
        }
      }
      const blamed = culprit && trace.accesses(culprit.step).find((a) => a.lane === culprit.lane && a.array === array);
      const clash = blamed ? Math.floor(blamed.offset / item) : -1, [firstMark = 0] = marks.keys();
      const wanted = marks.has(clash) ? clash : firstMark;
      const start = pages.get(array) ?? wanted - (wanted % SHARED_CELLS), end = Math.min(length, start + SHARED_CELLS);
      const table = (width) => {
        const columns = Array.from({ length: Math.min(width, length) }, (_, n) => n);
        const made = element("table", "array", tableRow("numbers", "", columns.map((n) => [`+${n}`, ""])));
        made.dataset.name = array.name;
        for (let first = start; first < end; first += width) {
          made.append(tableRow("", String(first), columns.map((n) => first + n).filter((n) => n < end).map((n) => {
            const text = valueText(memory.getBigUint64(array.place + n * item, true), array.dtype);
            return [text, `${marks.get(n) ?? ""}${n === clash ? " culprit" : ""}`];
          })));
        }
        return made;
      };
      const about = `shared, ${length} × ${array.dtype}; blue is read here, orange and bold is written`;
      const heading = element("h2", "", array.name, element("small", "", about));
      if (length > SHARED_CELLS) {
        const choice = heading.appendChild(element("select"));
        for (let first = 0; first < length; first += SHARED_CELLS) choice.add(new Option(`from ${first}`, first));
        choice.value = start;
        choice.onchange = () => this.showShared(pages.set(array, Number(choice.value)));
      }
      boxes.push([heading, element("div", "scroll"), table]);
    }
    const scrolled = byId("values").scrollTop;
    byId("shared").replaceChildren(...boxes.flatMap(([heading, box]) => [heading, box]));
    for (const [, box, table] of boxes) fit(box, SHARED_COLUMNS, table);
    byId("values").scrollTop = scrolled;
  }
}
