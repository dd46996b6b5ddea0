// Calls the daemon. Paths are relative, so the console also works behind a proxy's prefix.

const tokenField = document.getElementById("token");

async function call(method, path, body, signal) {
  const token = tokenField.value.trim();
  const isPlain = body === undefined || body instanceof Blob;
  const response = await fetch(`v1/kbs${path}`, {
    method,
    signal,
    headers: token ? { Authorization: `Bearer ${token}` } : {},
    body: isPlain ? body : JSON.stringify(body),
  });
  const answer = await response.json();
  if (response.ok) return answer;
  const needsToken = response.status === 401 || response.status === 403;
  if (needsToken) tokenField.focus();
  throw new Error(needsToken ? "Enter the token from the data folder, at the top right." : answer.detail);
}

const route = (kb, path, params = {}) =>
  `/${encodeURIComponent(kb)}${path && "/"}${path}?${new URLSearchParams(params)}`;

/** A button whose work may change the kb. What it returns is shown, and so is its failure. */
function action(label, work) {
  const onclick = async ({ target }) => {
    target.disabled = true;
    try {
      notify(await work(), "good");
    } catch (error) {
      notify(error.message, "bad");
    }
    target.disabled = false;
    await refresh();
  };
  return h("button", { onclick }, label);
}

/** What `/attributes` tells of each, by name, in the order of the questions. */
async function attributes(kb) {
  const answer = await call("GET", route(kb, "attributes"));
  return new Map(answer.attributes.map((attribute) => [attribute.name, attribute]));
}
