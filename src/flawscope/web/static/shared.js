// Talking to the server, and making elements. Text is only ever set as text.

export const $ = (selector) => document.querySelector(selector);
export const words = (name) => name.replaceAll("_", " ");
export const app = { name: "", tab: "live", state: null };

const SVG = new Set(["svg", "image", "g", "rect", "text", "line"]);

export function make(tag, attributes = {}, ...children) {
  const element = SVG.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, guarded(value));
    else element.setAttribute(name, value);
  }
  element.append(...children);
  return element;
}

export function notice(text) {
  $("#notice").textContent = text;
  $("#notice").hidden = !text;
}

/** A handler whose failure is shown to the operator. */
export const guarded = (handler) => async (event) => {
  try {
    await handler(event);
  } catch (error) {
    notice(error.message);
  }
};

export function on(selector, type, handler) {
  $(selector).addEventListener(type, guarded(handler));
}

export async function request(path, body) {
  const headers = { Authorization: `Bearer ${sessionStorage.token ?? ""}` };
  if (body && !(body instanceof FormData)) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  const response = await fetch(path, { method: body ? "POST" : "GET", headers, body });
  if (response.status === 401) {
    if (!$("#login").open) $("#login").showModal();
    await new Promise((done) => $("#login").addEventListener("close", done, { once: true }));
    sessionStorage.token = $("#token").value;
    location.reload();
    await new Promise(() => {}); // nothing more may happen on the page that is going
  }
  // 422 is a picture that could not be judged, which the feed shows like any result.
  if (!response.ok && response.status !== 422) throw new Error((await response.json()).error);
  return response;
}

export const ask = (path, body) => request(`/api/models/${encodeURIComponent(app.name)}${path}`, body);
export const askJson = async (path) => (await ask(path)).json();
