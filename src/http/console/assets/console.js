// Keeps a page up to date in place, and adds a few comforts. Every page works without it.

const PERIOD = 2000;
const main = document.querySelector("main");
const toggle = document.getElementById("live");

// Updating in place. A node that stays is never moved or replaced, so it keeps its focus, scroll and input.

const keyOf = (node) => node.nodeName + (node.getAttribute?.("id") ?? "");

function isSelected(node) {
  const selection = getSelection();
  return !selection.isCollapsed && selection.containsNode(node, true);
}

function isInUse(node) {
  if (isSelected(node)) return true;
  if (!(node instanceof Element)) return false;
  return node.contains(document.activeElement) || node.querySelector("input:checked, details[open], .touched") !== null;
}

function updateAttributes(old, fresh) {
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
}

function updateChildren(old, fresh) {
  const unmatched = Map.groupBy(old.childNodes, keyOf);
  const pairs = [...fresh.childNodes].map((node) => [unmatched.get(keyOf(node))?.shift(), node]);
  // While rows are being picked or read, none comes or goes. Their cells still change.
  const isHeld = old.nodeName === "TBODY" && isInUse(old);
  if (!isHeld) [...unmatched.values()].flat().filter((node) => !isInUse(node)).forEach((node) => node.remove());
  let previous = null;
  for (const [kept, node] of pairs) {
    if (kept) update(kept, node);
    if (isHeld) continue;
    const isEarly = kept && previous && kept.compareDocumentPosition(previous) & Node.DOCUMENT_POSITION_FOLLOWING;
    if (!kept || (isEarly && !isInUse(kept))) old.insertBefore(kept ?? node, previous ? previous.nextSibling : old.firstChild);
    previous = kept ?? node;
  }
}

function update(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (!(old instanceof Element)) {
    if (!isSelected(old)) old.nodeValue = fresh.nodeValue;
  } else if (!old.matches("input:not([type=hidden]), select, textarea, [data-script]")) {
    updateAttributes(old, fresh);
    updateChildren(old, fresh);
  }
}

const logs = () => [...main.querySelectorAll(".follow")];
const scrollToEnd = (log) => (log.scrollTop = log.scrollHeight);
let isPaused = false;
let timer;

function showState(state) {
  toggle.textContent = state;
  toggle.className = state.toLowerCase().replace(" ", "-");
}

function schedule(delay) {
  clearTimeout(timer);
  if (!isPaused && !document.hidden) timer = setTimeout(refresh, delay);
}

async function refresh() {
  const began = performance.now();
  let state = "Offline";
  try {
    const options = { headers: { "Nightdesk-Refresh": "1" }, redirect: "manual", signal: AbortSignal.timeout(30_000) };
    const response = await fetch(location.href, options);
    if (response.type === "opaqueredirect") return showState("Signed out");
    if (response.status === 404) return showState("Gone");
    if (response.ok) {
      const fresh = new DOMParser().parseFromString(await response.text(), "text/html").querySelector("main");
      const followed = logs().filter((log) => log.scrollHeight - log.scrollTop - log.clientHeight < 24);
      if (!isPaused) update(main, fresh);
      followed.forEach(scrollToEnd);
      countPicked();
      state = "Live";
    }
  } catch {
    // The runner may be restarting. The state says so, and the next round tries again.
  }
  if (!isPaused) showState(state);
  // A page that is slow to make is asked for less often.
  schedule(Math.min(Math.max(PERIOD, 10 * (performance.now() - began)), 30_000));
}

if (toggle) {
  toggle.hidden = false;
  showState("Live");
  toggle.addEventListener("click", () => {
    isPaused = !isPaused;
    showState(isPaused ? "Paused" : "Live");
    schedule(0);
  });
  document.addEventListener("visibilitychange", () => schedule(0));
  schedule(PERIOD);
}
logs().forEach(scrollToEnd);

// Picking rows.

const boxes = () => [...main.querySelectorAll("tbody input[name=id]")];

function countPicked() {
  const [all, count] = [document.getElementById("pick-all"), document.getElementById("picked")];
  if (!all || !count) return;
  const picked = boxes().filter((box) => box.checked).length;
  all.hidden = false;
  all.checked = picked > 0 && picked === boxes().length;
  all.indeterminate = picked > 0 && !all.checked;
  count.textContent = `${picked} selected`;
}

main.addEventListener("change", ({ target }) => {
  if (target.id === "pick-all") boxes().forEach((box) => (box.checked = target.checked));
  countPicked();
});
main.addEventListener("input", ({ target }) => target.matches("[type=checkbox]") || target.classList.add("touched"));
countPicked();

// A second click must not add a second payment.

const sent = new Set();
document.addEventListener("submit", (event) => {
  if (event.target.method !== "post") return;
  if (sent.has(event.target)) event.preventDefault();
  sent.add(event.target);
  event.submitter?.setAttribute("aria-busy", "true");
});
addEventListener("pageshow", () => {
  sent.clear();
  document.querySelectorAll("[aria-busy]").forEach((button) => button.removeAttribute("aria-busy"));
});

// A drawing that is wider than the screen opens on the page's own node.

const own = main.querySelector(".node.current");
own?.closest(".graph").scrollBy(own.getBoundingClientRect().right - innerWidth + 64, 0);
