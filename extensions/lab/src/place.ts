/** Where a panel's dashboard is, kept for as long as this browser tab lasts. */
export function keptPlace(scope: string) {
  const key = `axiom-nb:place of ${scope}`;
  // Storage may be full, or forbidden to the page. The place then outlasts a reconnection, but not a reload.
  let place: unknown;
  try {
    place = JSON.parse(sessionStorage.getItem(key) ?? "null");
  } catch {}
  return {
    read: () => place,
    write(newest: unknown) {
      place = newest;
      try {
        sessionStorage.setItem(key, JSON.stringify(newest ?? null));
      } catch {}
    },
  };
}
