// call asks the server about a cluster, or with a body acts on it. An error has its reason as its message.
export async function call({ namespace, name }, path, body) {
  const options = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(`api/clusters/${encodeURIComponent(namespace)}/${encodeURIComponent(name)}/${path}`, options).catch(() => {
    throw new Error(`lemnos ui does not answer${body ? ", so it is not known whether this was done" : ""}.`);
  });
  if (response.ok) return response.json();
  const isJSON = response.headers.get("Content-Type") === "application/json";
  throw Object.assign(new Error(isJSON ? (await response.json()).error : await response.text()), { forbidden: response.status === 403 });
}
