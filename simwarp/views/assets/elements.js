// The user's text reaches the page only as text nodes.

const byId = (id) => document.getElementById(id);

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

function tableRow(className, label, cells) {
  const row = element("tr", className, element("th", "", label));
  row.dataset.label = label;
  const bracket = (text) => element("i", "", text);
  for (const [text, kind] of cells) {
    const index = /^\[(.*)\]$/.exec(text);
    row.append(element("td", kind, ...(index ? [bracket("["), index[1], bracket("]")] : [text ?? ""])));
  }
  return row;
}

// Puts `table(columns)` in the box, with as many columns as fit, so that none is out of sight.
// Gives their number.
function fit(box, most, table) {
  for (let columns = most; ; columns /= 2) {
    box.replaceChildren(table(columns));
    for (const isTight of [false, true]) {
      box.classList.toggle("tight", isTight);
      if (box.scrollWidth <= box.clientWidth) return columns;
    }
    if (columns <= 8) return columns;
  }
}

// Unlike scrollIntoView, it leaves the notebook around the page where it is.
function reveal(box, node, margin = 20) {
  const outer = box.getBoundingClientRect(), inner = node.getBoundingClientRect();
  if (inner.top < outer.top + margin || inner.bottom > outer.bottom - margin) {
    box.scrollTop += inner.top - outer.top - Math.max(0, (outer.height - inner.height) / 3);
  }
}
