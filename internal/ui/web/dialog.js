import { call } from "./api.js";
import { h, show } from "./dom.js";
import { button } from "./parts.js";

let toastTimer;

export function toast(text) {
  const element = document.getElementById("toast");
  show(element, h("span", text));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => show(element), 6000);
}

function yamlView(text) {
  const copy = () => navigator.clipboard.writeText(text).then(() => copied.replaceChildren("Copied"), () => copied.replaceChildren("Select it to copy"));
  const copied = button("Copy", copy);
  return h(".yaml", h("header", h("strong", "For Git. Nothing has been applied."), copied), h("pre", { tabindex: 0 }, text));
}

// ask opens a form, which no update of the page changes. It is sent to a path of the
// cluster, with the body that read returns. Unless yaml is false, it can give YAML in place of acting.
export function ask(cluster, { title, content, verb, danger, path, read, yaml = true }) {
  const result = h(".result", { role: "alert" });
  const submit = h(`button.${danger ? "danger" : "primary"}`, { type: "submit" }, verb);
  const close = button("Cancel", () => dialog.close());
  let agreed;
  const reset = () => {
    agreed = undefined;
    submit.replaceChildren(verb);
    result.replaceChildren();
  };

  async function send(extra) {
    const body = { ...read(), ...extra };
    const outcome = await call(cluster, path, body);
    const warnings = (outcome.warnings ?? []).map((text) => h(".notice.attention", text));
    if (outcome.yaml) return result.replaceChildren(...warnings, yamlView(outcome.yaml));
    if (outcome.question) {
      // An answer to a form that has since been edited is no question about it.
      if (JSON.stringify({ ...read(), ...extra }) !== JSON.stringify(body)) return;
      agreed = outcome.agreed;
      submit.replaceChildren("Yes, remove machines");
      // A second press of the same key must not agree.
      close.focus();
      return result.replaceChildren(h(".notice.down", outcome.question));
    }
    toast(outcome.message);
    if (warnings.length === 0) return dialog.close();
    form.querySelectorAll("footer button").forEach((b) => b !== close && b.remove());
    close.replaceChildren("Close");
    close.focus();
    result.replaceChildren(h(".notice.healthy", outcome.message), ...warnings);
  }

  async function attempt(extra) {
    if (form.ariaBusy === "true" || !form.reportValidity()) return;
    form.ariaBusy = "true";
    try {
      await send(extra);
    } catch (error) {
      result.replaceChildren(h(".notice.down", h("", h("strong", error.forbidden ? "You may not do this. " : "That did not work. "), error.message)));
    }
    form.ariaBusy = "false";
    // To close the form calls nothing back, so its outcome must be seen somewhere.
    if (!dialog.open && result.querySelector(".notice")) toast([...result.querySelectorAll(".notice")].map((n) => n.textContent).join(" "));
    result.scrollIntoView({ block: "nearest" });
  }

  const form = h("form", { oninput: reset, onsubmit: (e) => (e.preventDefault(), submit.isConnected && attempt({ agreed })) },
    h("h2", { id: "dialog-title" }, title),
    h(".body", content, result),
    h("footer", yaml && button("Show YAML", () => attempt({ yaml: true })), h("span.gap"), close, submit));
  // A field that is folded away cannot show its complaint.
  form.addEventListener("invalid", (e) => {
    for (let fold = e.target.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
  }, true);
  const dialog = h("dialog", { "aria-labelledby": "dialog-title", onclose: () => dialog.remove() }, form);
  document.body.append(dialog);
  dialog.showModal();
  if (!form.querySelector(".body input, .body select")) close.focus();
}
