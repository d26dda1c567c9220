// A report's rows, marks, call paths and cards lead to each other. Each has its rank as data-row.
"use strict";

const [choices] = all("#choices");
const [cards] = all("#advice");
const filter = /** @type {HTMLInputElement} */ (document.getElementById("filter"));
let chosen = "";

/**
 * @param {string} selector
 * @param {string} [rank]
 * @returns {HTMLElement | undefined}
 */
function partOf(selector, rank = chosen) {
  return all(`${selector}[data-row="${rank}"]`)[0];
}

/**
 * Bring an element into view within the box that scrolls it, and leave the page where it is.
 * @param {HTMLElement} element
 * @param {boolean} toTop
 */
function scrollWithinBox(element, toTop) {
  const box = element.closest(".wide, .tree, aside");
  if (!box) return;
  const above = element.getBoundingClientRect().top - box.getBoundingClientRect().top;
  if (toTop) box.scrollTop += above - 10;
  else if (above < 48 || above > box.clientHeight - element.offsetHeight) box.scrollTop += above - box.clientHeight / 2;
}

/** @param {HTMLElement} element */
function unfoldAround(element) {
  for (let outer = element.parentElement; outer; outer = outer.parentElement)
    if (outer instanceof HTMLDetailsElement && outer.firstElementChild !== element) outer.open = true;
}

/**
 * @param {string} label
 * @param {HTMLElement | undefined} target
 */
function jumpButton(label, target) {
  if (!target) return [];
  const button = document.createElement("button");
  button.textContent = label;
  button.onclick = () => {
    target.scrollIntoView({ block: "center", inline: target.matches(".spot") ? "center" : "start" });
    const focusable = target.closest("tr, figure, summary") ?? target.querySelector("a");
    if (focusable instanceof HTMLElement) focusable.focus({ preventScroll: true });
  };
  return [button];
}

/** @param {HTMLElement} card */
function addJumps(card) {
  if (card.querySelector(".jumps")) return;
  const jumps = document.createElement("div");
  jumps.className = "jumps";
  jumps.append(
    ...jumpButton("In the table", partOf("#regions tr")),
    ...jumpButton("In the picture", partOf(".spot")),
    ...jumpButton("In the call paths", partOf(".path")),
  );
  card.querySelector("summary")?.after(jumps);
}

/** The table is one stop for the Tab key, and the arrows move within it. */
function moveTabStop() {
  const rows = visibleRows();
  const stop = rows.find((row) => row.dataset.row === chosen) ?? rows[0];
  for (const row of all("tr[data-row]")) row.tabIndex = row === stop ? 0 : -1;
}

/**
 * Mark a row everywhere. `origin` is what the reader used, which stays where it is.
 * @param {string} rank
 * @param {HTMLElement | null} origin
 */
function choose(rank, origin) {
  const card = partOf(".card", rank);
  if (!card) return;
  chosen = rank;
  if (card.hidden) applyFilter((filter.value = ""));
  for (const element of all(".chosen")) element.classList.remove("chosen");
  for (const element of all(`[data-row="${rank}"]`)) element.classList.add("chosen");
  all(`.path[data-row="${rank}"]`).forEach(unfoldAround);
  addJumps(card);
  moveTabStop();
  for (const box of all(".wide:has(.ranked), .tree")) {
    const [line] = all(".chosen", box);
    if (line && !box.contains(origin)) scrollWithinBox(line, false);
  }
  if (origin !== card) {
    all("details", card)[0].setAttribute("open", "");
    scrollWithinBox(card, true);
  }
  history.replaceState(null, "", `#card-${rank}`);
}

/**
 * Side by side, the table and the first picture go next to the cards. Otherwise the card must be gone to.
 * @param {string} rank
 * @param {HTMLElement | null} origin
 */
function lead(rank, origin) {
  const sideBySide = getComputedStyle(cards).position === "sticky";
  const [regions] = all("#regions");
  if (sideBySide && (!origin?.closest(".panes > div") || cards.getBoundingClientRect().top > innerHeight / 2))
    regions.scrollIntoView();
  choose(rank, origin);
  if (!sideBySide && !origin?.matches(".card")) partOf(".card")?.scrollIntoView();
}

/**
 * @param {HTMLElement[]} spots
 * @param {MouseEvent} event
 */
function offerChoices(spots, event) {
  const buttons = spots.map((spot) => {
    const button = document.createElement("button");
    button.textContent = `${spot.dataset.row}. ${nameOf(spot)}`;
    button.onclick = () => lead(spot.dataset.row ?? "", spot);
    return button;
  });
  choices.replaceChildren(...buttons);
  showAt(choices, event.clientX, event.clientY);
  buttons[0].focus({ preventScroll: true });
}

/** @param {MouseEvent} event */
function onClick(event) {
  const spots = spotsAt(event).filter((spot) => spot.dataset.row);
  const origin = spots[0] ?? targetOf(event, "[data-row]");
  const rank = origin?.dataset.row;
  choices.hidden = true;
  if (!origin || !rank || targetOf(event, "button")) return;
  if (spots.length > 1) {
    choose(rank, origin);
    offerChoices(spots, event);
  } else if (origin.matches(".card") && rank === chosen) {
    return;
  } else if (origin.matches("summary.path") && !targetOf(event, "a")) {
    choose(rank, origin);
  } else {
    // The first click on a card's heading chooses it, and must not fold it.
    if (targetOf(event, "a, .card > [open] > summary")) event.preventDefault();
    lead(rank, origin);
  }
}

function visibleRows() {
  return all("#regions tr[data-row]:not([hidden])");
}

/**
 * @param {number} distance
 * @param {HTMLElement | null} from the row that has the focus, if any
 */
function step(distance, from) {
  const rows = from?.parentNode ? all("tr:not([hidden])", from.parentNode) : visibleRows();
  const at = from ? rows.indexOf(from) : rows.findIndex((row) => row.dataset.row === chosen);
  const next = rows[Math.max(0, Math.min(at + distance, rows.length - 1))];
  if (!next) return;
  choose(next.dataset.row ?? "", from);
  if (from) next.focus();
}

/** @param {HTMLElement | null} from */
function openCard(from) {
  lead(from?.dataset.row ?? (chosen || "1"), from);
  partOf(".card")?.querySelector("summary")?.focus({ preventScroll: true });
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  const row = targetOf(event, "tr[data-row]");
  const inView = row ?? targetOf(event, "figure");
  /** @type {Record<string, (() => void) | null>} */
  const actions = {
    "/": () => filter.select(),
    j: () => step(1, row),
    k: () => step(-1, row),
    ArrowDown: inView && (() => step(1, row)),
    ArrowUp: inView && (() => step(-1, row)),
    Enter: inView && (() => openCard(inView)),
  };
  if (event.key === "Escape") choices.hidden = true;
  const action = event.target !== filter ? actions[event.key] : event.key === "Enter" && (() => step(0, visibleRows()[0]));
  if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
}

/** For each rank, what the filter searches: its card's heading and context, and its text in the tables. */
function searchableTexts() {
  /** @type {Map<string, string>} */
  const texts = new Map();
  for (const element of all(".card h3 .name, .card .context dd, tr[data-row] .text")) {
    const rank = /** @type {HTMLElement} */ (element.closest("[data-row]")).dataset.row ?? "";
    texts.set(rank, `${texts.get(rank) ?? ""}\n${element.title || element.textContent}`.toLowerCase());
  }
  return texts;
}

const texts = searchableTexts();

/** @param {string} query each of whose words a row must have */
function applyFilter(query) {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  /** @param {string | null | undefined} text */
  const hasWords = (text) => words.every((word) => text?.includes(word));
  /** @param {HTMLElement} element */
  const matches = (element) => hasWords(texts.get(element.dataset.row ?? ""));

  for (const element of all("tr[data-row], .card")) element.hidden = !matches(element);
  // Where the words name some of a row's arrays, its other arrays go too.
  const named = all("#arrays + .wide tr[data-row]").filter((line) => hasWords(line.textContent?.toLowerCase()));
  const [lines, ranks] = [new Set(named), new Set(named.map((line) => line.dataset.row))];
  for (const line of all("#arrays + .wide tr[data-row]")) line.hidden ||= ranks.has(line.dataset.row) && !lines.has(line);
  for (const spot of all(".spot")) spot.classList.toggle("match", words.length > 0 && matches(spot));
  for (const line of all(".tree details, .tree div.path:not(.heading)")) line.hidden = words.length > 0;
  for (const path of words.length ? all(".path:not(.heading)") : []) {
    if (!matches(path) && !hasWords(path.firstElementChild?.textContent?.toLowerCase())) continue;
    unfoldAround(path);
    for (let outer = /** @type {HTMLElement | null} */ (path); outer; outer = outer.parentElement) outer.hidden = false;
  }
  all("#matches")[0].textContent = words.length ? `${visibleRows().length} of ${all(".card").length}` : "";
  moveTabStop();
}

function followAddress() {
  const rank = /^#card-(\d+)$/.exec(location.hash)?.[1];
  if (rank) lead(rank, null);
}

if (cards) {
  for (const figure of all("figure")) figure.tabIndex = 0;
  moveTabStop();
  document.addEventListener("click", onClick);
  document.addEventListener("keydown", onKey);
  filter.addEventListener("input", () => applyFilter(filter.value));
  addEventListener("hashchange", followAddress);
  followAddress();
}
