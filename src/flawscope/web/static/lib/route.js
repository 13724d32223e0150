// The address holds the screen, the model and what is shown, so a reload or a bookmark keeps them.

export function currentRoute() {
  const [path, search] = location.hash.replace(/^#\/?/, "").split("?");
  return { screen: path || "live", ...Object.fromEntries(new URLSearchParams(search)) };
}

/** link({ screen: "history", id }). The model stays, unless another is named. */
export function link({ screen, ...rest }) {
  const given = Object.entries({ model: currentRoute().model, ...rest }).filter(
    ([, value]) => value,
  );
  return `#/${screen}?${new URLSearchParams(given)}`;
}

export function go(route) {
  location.hash = link(route);
}

/** Notes a change in the address, without leaving the screen. */
export function remember(changes) {
  history.replaceState(null, "", link({ ...currentRoute(), ...changes }));
}
