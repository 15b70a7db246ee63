"use strict";

// Reads the logs that simwarp.tracing writes. Masks and addresses are BigInts.

const DTYPE_BYTES = (dtype) =>
  dtype === "bool" ? 1 : (Number(dtype.match(/\d+/)[0]) / 8) * (dtype.endsWith("x2") ? 2 : 1);
const scratch = new DataView(new ArrayBuffer(8));

function halfToNumber(bits) {
  const sign = bits >> 15 ? -1 : 1, exponent = (bits >> 10) & 31, fraction = bits & 1023;
  if (exponent === 31) return fraction ? NaN : sign * Infinity;
  return sign * (exponent ? (1024 + fraction) * 2 ** (exponent - 25) : fraction * 2 ** -24);
}

function floatText(value, digits) {
  if (Object.is(value, -0)) return "-0";
  return String(Number.isFinite(value) ? Number(value.toPrecision(digits)) : value);
}

function valueText(bits, dtype) {
  const width = 8 * DTYPE_BYTES(dtype);
  if (dtype.endsWith("x2")) {
    const halves = [bits, bits >> BigInt(width / 2)].map((half) => valueText(half, dtype.slice(0, -2)));
    return `(${halves.join(", ")})`;
  }
  bits = BigInt.asUintN(width, bits);
  scratch.setBigUint64(0, dtype === "bfloat16" ? bits << 16n : bits, true);
  switch (dtype) {
    case "bool": return bits ? "T" : "F";
    case "float16": return floatText(halfToNumber(Number(bits)), 4);
    case "bfloat16": return floatText(scratch.getFloat32(0, true), 4);
    case "float32": return floatText(scratch.getFloat32(0, true), 7);
    case "float64": return floatText(scratch.getFloat64(0, true), 10);
  }
  const number = dtype.startsWith("int") ? BigInt.asIntN(width, bits) : bits;
  return number >= 2n ** 36n ? "0x" + number.toString(16) : String(number);
}

const has = (mask, lane) => Boolean((mask >> BigInt(lane)) & 1n);

async function unpack(text) {
  const bytes = Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new DataView(await new Response(stream).arrayBuffer());
}

class Table {
  constructor(bytes, fields) {
    Object.assign(this, { bytes, fields, length: bytes.byteLength / 8 / fields.length });
  }

  big(index, field) {
    const place = 8 * (index * this.fields.length + this.fields.indexOf(field));
    return this.bytes.getBigInt64(place, true);
  }

  get(index, field) {
    return Number(this.big(index, field));
  }
}

class Trace {
  static async read(data) {
    const logs = {};
    for (const [name, text] of Object.entries(data.logs)) logs[name] = await unpack(text);
    return new Trace(data, logs);
  }

  constructor(data, logs) {
    this.data = data;
    this.lanes = Array.from({ length: data.warp_size }, (_, lane) => lane);
    this.records = new Table(logs.records, data.fields.records);
    this.changes = new Table(logs.changes, data.fields.changes);
    this.transfers = new Table(logs.transfers, data.fields.transfers);
    this.rows = logs.rows;
    this.places = logs.places;
    this.arrays = data.arrays.map((array) => ({ ...array, start: BigInt(array.start) }));
    const warps = new Map();
    for (let step = 0; step < this.records.length; step++) {
      const key = this.records.get(step, "block") * 64 + this.records.get(step, "warp");
      if (!warps.has(key)) warps.set(key, { key, steps: [], notes: new Map() });
      const warp = warps.get(key), { variable } = this.instruction(step);
      warp.steps.push(step);
      if (variable && !warp.notes.has(variable)) warp.notes.set(variable, []);
      if (variable) warp.notes.get(variable).push(step);
    }
    this.warps = [...warps.values()].sort((a, b) => a.key - b.key);
    this.warpOf = new Int32Array(this.records.length);
    this.warps.forEach((warp, number) => warp.steps.forEach((step) => (this.warpOf[step] = number)));
  }

  instruction(step) {
    return this.data.code[this.records.get(step, "pc")];
  }

  // The step that stands for the visit to a line which this step is part of.
  place(step) {
    return this.places.getInt32(4 * step, true);
  }

  mask(step) {
    return this.records.big(step, this.instruction(step).action === "branch" ? "path" : "enabled");
  }

  // Outputs come first.
  bits(step, place, lane) {
    const { outputs, inputs } = this.instruction(step), operands = [...outputs, ...inputs];
    let start = this.records.get(step, "rows");
    for (const { width } of operands.slice(0, place)) {
      start += width === 1 ? 8 : (width / 8) * this.lanes.length;
    }
    switch (operands[place].width) {
      case 1: return (this.rows.getBigUint64(start, true) >> BigInt(lane)) & 1n;
      case 32: return BigInt(this.rows.getUint32(start + 4 * lane, true));
      default: return this.rows.getBigUint64(start + 8 * lane, true);
    }
  }

  // Each lane's text, or null where it has no value.
  operand(step, place) {
    const { outputs, inputs } = this.instruction(step), { dtype } = [...outputs, ...inputs][place];
    const mask = this.records.big(step, place < outputs.length ? "finished" : "enabled");
    return this.lanes.map((n) => (has(mask, n) ? valueText(this.bits(step, place, n), dtype) : null));
  }

  // With the array that the address is in, or was most likely meant for.
  access(lane, address, size, writes) {
    const distance = (a) => Math.max(Number(a.start - address), Number(address - a.start) - a.size + 1, 0);
    const array = this.arrays.reduce((best, a) => (distance(a) < distance(best) ? a : best));
    const offset = Number(address - array.start);
    return { lane, address, size, writes, offset, array: distance(array) < 2 ** 35 ? array : null };
  }

  accesses(step) {
    const { action, outputs, inputs, offset, window, size } = this.instruction(step), found = [];
    for (let n = 0; action === "copy" && n < this.transfers.length; n++) {
      const field = (name) => this.transfers.get(n, name);
      if (field("step") > step) break;
      if (field("step") < step) continue;
      found.push(this.access(field("lane"), this.transfers.big(n, "address"), field("size"), field("writes")));
    }
    for (const lane of this.lanes.filter((lane) => size && has(this.mask(step), lane))) {
      const moved = BigInt.asUintN(inputs[0].width, this.bits(step, outputs.length, lane) + BigInt(offset));
      found.push(this.access(lane, moved + BigInt(window), size, action !== "load"));
    }
    return found;
  }

  // By name: each lane's text, and the step that assigned it.
  variables(step) {
    const found = new Map();
    for (const [name, notes] of this.warps[this.warpOf[step]].notes) {
      const values = this.lanes.map(() => null);
      let covered = 0n;
      for (let n = notes.findLastIndex((note) => note <= step); n >= 0; n--) {
        const fresh = this.mask(notes[n]) & ~covered;
        if (!fresh) continue;
        const parts = this.instruction(notes[n]).inputs.map((_, place) => this.operand(notes[n], place));
        for (const lane of this.lanes.filter((lane) => has(fresh, lane))) {
          const [real, imaginary] = parts.map((part) => part[lane]);
          const text = imaginary ? `${real}+${imaginary}j`.replace("+-", "-") : real;
          values[lane] = { text, step: notes[n] };
        }
        covered |= fresh;
      }
      if (covered) found.set(name, values);
    }
    return found;
  }

  sharedMemory(step) {
    const ends = this.arrays.filter((a) => a.space === "shared").map((a) => a.place + a.size);
    const memory = new DataView(new ArrayBuffer(Math.max(0, ...ends) + 16));
    new Uint32Array(memory.buffer, 0, memory.byteLength >> 2).fill(this.data.unwritten_word);
    const block = this.records.big(step, "block"), changes = this.changes;
    for (let n = 0; n < changes.length; n++) {
      if (changes.get(n, "step") <= step && changes.big(n, "block") === block) {
        const place = 4 * changes.get(n, "word");
        if (place + 4 <= memory.byteLength) memory.setUint32(place, changes.get(n, "value"), true);
      }
    }
    return memory;
  }
}
