// Talking to the station.

import { signIn } from "./signing_in.js";

const PATIENCE_MS = 8000;

export class Unreachable extends Error {
  message = "The station does not answer. Is it running, and is this device on its network?";
}

export class Refused extends Error {
  constructor(status, cause) {
    // The station's messages are made to follow a colon, and may begin with a file's name.
    const text = cause.replace(/^[a-z]+(?= )/, (word) => word[0].toUpperCase() + word.slice(1));
    super(/[.?]$/.test(text) ? text : `${text}.`);
    this.status = status;
  }
}

/** address(["models", name, "queue"], { pile }) */
export function address(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value !== null && value !== undefined);
  const search = given.length ? `?${new URLSearchParams(given)}` : "";
  return `/api/${path.map(encodeURIComponent).join("/")}${search}`;
}

export function get(path, query) {
  return send(address(path, query), {}, PATIENCE_MS);
}

export function post(path, content = {}) {
  const headers = { "content-type": "application/json" };
  return send(address(path), { method: "POST", headers, body: JSON.stringify(content) });
}

export async function send(url, options, patience) {
  let response, answer;
  try {
    response = await fetch(url, { ...options, signal: patience && AbortSignal.timeout(patience) });
    answer = await response.text();
  } catch {
    throw new Unreachable();
  }
  if (response.status === 401) {
    await signIn();
    return send(url, options, patience);
  }
  if (response.ok || response.status === 422) return JSON.parse(answer); // 422 is a result too
  const isOurs = response.headers.get("content-type") === "application/json";
  throw new Refused(
    response.status,
    isOurs ? JSON.parse(answer).error : `the station failed (${response.status})`,
  );
}

/** Does some work again and again until the signal ends it. Gives a way to have it done now. */
export function poll(signal, pauseMs, work) {
  let queue = Promise.resolve();
  const now = () => (queue = queue.catch(() => {}).then(() => signal.aborted || work()));
  (async () => {
    let lastComplaint;
    while (!signal.aborted) {
      try {
        await now();
        lastComplaint = null;
      } catch (error) {
        // The header tells of a station that is away.
        if (!(error instanceof Unreachable) && error.message !== lastComplaint)
          Promise.reject(error);
        lastComplaint = error.message;
      }
      await new Promise((wake) => setTimeout(wake, pauseMs));
    }
  })();
  return now;
}

/** Wraps a question so that only the answer to its latest asking is ever given. */
export function latestOnly(ask) {
  let asked = 0;
  return (...given) => {
    const mine = ++asked;
    return new Promise((resolve, reject) => {
      ask(...given).then(
        (answer) => mine === asked && resolve(answer),
        (error) => mine === asked && reject(error),
      );
    });
  };
}
