// Elements are made only here, and only from text.

const handlers = ["onclick", "oninput", "onchange", "onsubmit", "onclose"];

// h("td.num", {title}, ...children) makes an element. Children that are false, null or undefined are left out.
export function h(spec, ...children) {
  const [tag, ...classes] = spec.split(".");
  const element = document.createElement(tag || "div");
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  if (classes.length) element.className = classes.join(" ");
  for (const [name, value] of Object.entries(attributes)) {
    if (handlers.includes(name)) element[name] = value;
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...present(children));
  return element;
}

const present = (children) => children.flat(Infinity).filter((child) => child !== false && child != null && child !== "");

// show gives an element new content, but keeps each node that can stay, and with it the
// focus, the selection, what is typed and what is unfolded. A data-key tells siblings apart.
export function show(parent, ...children) {
  const focused = document.activeElement;
  patchChildren(parent, h("", children));
  if (focused.isConnected && focused !== document.activeElement) focused.focus({ preventScroll: true });
}

const identity = (node) => `${node.nodeName} ${node.dataset?.key ?? ""}`;

function patchChildren(parent, model) {
  const spare = Map.groupBy(parent.childNodes, identity);
  const wanted = [...model.childNodes].map((next) => patch(spare.get(identity(next))?.shift(), next));
  for (const unused of spare.values()) unused.forEach((node) => node.remove());
  let at = parent.firstChild;
  for (const node of wanted) {
    if (node === at) at = at.nextSibling;
    else parent.insertBefore(node, at);
  }
}

function patch(node, model) {
  if (!node) return model;
  if (node.nodeType === Node.TEXT_NODE) {
    if (node.data !== model.data) node.data = model.data;
    return node;
  }
  for (const name of new Set([...node.getAttributeNames(), ...model.getAttributeNames()])) {
    const value = model.getAttribute(name);
    if (name === "open" || value === node.getAttribute(name)) continue;
    if (value === null) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
  for (const name of handlers) node[name] = model[name];
  patchChildren(node, model);
  return node;
}
