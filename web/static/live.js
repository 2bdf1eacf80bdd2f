// Keeps the page current. An update never takes focus, scroll position or typed text.

const GUARD_MS = 400;
const all = (selector) => [...document.querySelectorAll(selector)];
const shell = () => document.getElementById("shell");

let running = null;
let again = false;
let updatedAt = Date.now();

// One read at a time. A change during it causes one more.
export function refresh() {
  again = true;
  running ??= (async () => {
    while (again) {
      again = false;
      await update().catch(() => showLiveness(false));
    }
    running = null;
  })();
  return running;
}

async function update() {
  const response = await fetch(shell().dataset.source || location.href, { headers: { Accept: "text/html" } });
  if (response.status === 401) return location.reload();
  if (!response.ok) return showLiveness(false);
  const text = await response.text();
  const places = new Map(all("[data-decision]").map((form) => [form.id, place(form)]));
  const following = all("[data-follow]").filter((log) => log.scrollHeight - log.scrollTop - log.clientHeight < 40);
  await htmx.swap({ text, target: shell(), sourceElement: shell(), swap: "outerMorph", select: "#shell" });
  settle(following);
  for (const form of all("[data-decision]")) if (places.get(form.id) !== place(form)) guard(form);
  updatedAt = Date.now();
  showLiveness(true);
}

const place = (form) => Math.round(form.querySelector("button").getBoundingClientRect().top);

// A decision that has just appeared or moved cannot be pressed by a finger meant for another.
function guard(form) {
  const choices = form.querySelector("fieldset");
  choices.inert = true;
  clearTimeout(choices.timer);
  choices.timer = setTimeout(() => (choices.inert = false), GUARD_MS);
}

function settle(logs) {
  for (const time of all("time[data-clock]")) {
    time.textContent = new Date(time.dateTime).toLocaleTimeString([], { hourCycle: "h23" });
  }
  for (const field of all("[data-draft]")) {
    const draft = sessionStorage.getItem(field.id);
    if (draft !== null && field.value === field.defaultValue) field.value = draft;
  }
  for (const log of logs) log.scrollTop = log.scrollHeight;
}

function showLiveness(live) {
  const pill = document.getElementById("liveness");
  const age = Math.round((Date.now() - updatedAt) / 1000);
  pill.className = `badge liveness ${live ? "is-ok" : "is-stale"}`;
  pill.lastElementChild.textContent = live ? "Live" : `Reconnecting · updated ${age}s ago`;
}

// A browser allows few connections to one server, so a hidden tab gives its own up.
export function goLive() {
  let stream;
  const connect = () => {
    stream?.close();
    if (document.hidden) return;
    stream = new EventSource(`/live?run=${shell().dataset.follows}`);
    stream.onmessage = refresh;
    stream.onerror = () => {
      showLiveness(false);
      if (stream.readyState === EventSource.CLOSED) setTimeout(() => (refresh(), connect()), 1000);
    };
  };
  document.addEventListener("visibilitychange", connect);
  addEventListener("pagehide", () => stream?.close());
  settle(all("[data-follow]"));
  document.querySelector("[data-in-view]")?.scrollIntoView({ inline: "center", block: "nearest" });
  if (sessionStorage.getItem("answered")) all("[data-decision]").forEach(guard);
  sessionStorage.removeItem("answered");
  connect();
}
