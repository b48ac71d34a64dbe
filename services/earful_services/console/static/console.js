// Every page works without this script, except a sign-in link. It adds keys, and answers as you type.

const find = (selector) => document.querySelector(selector);
const findAll = (selector) => [...document.querySelectorAll(selector)];
const TYPING = "textarea, select, input:not([type=radio], [type=checkbox])";
const TRIAL_PAUSE_MS = 200;

function signInFromLink(form) {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!token) return;
  history.replaceState(null, "", location.pathname + location.search);
  form.elements.token.value = token;
  form.requestSubmit();
}

function moveAlongRows(step) {
  const rows = findAll("[data-row]");
  const row = rows[rows.indexOf(document.activeElement) + step];
  row?.focus({ preventScroll: true });
  row?.closest("li").scrollIntoView({ block: "nearest" });
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (event.key === "Escape") return event.target.blur();
  if (event.target.matches(TYPING)) return;
  const control = findAll("[data-key]").find((it) => it.dataset.key === event.key);
  if (event.key === "Enter" && find("#decision") && !event.target.matches("a, button, summary:not([data-key])")) {
    event.preventDefault();
    // A key held down must not decide comments that nobody has read.
    if (!event.repeat) find("#decision").requestSubmit();
  } else if (control) {
    event.preventDefault();
    control.focus();
    control.click();
  } else if (event.key === "j" || event.key === "k") {
    moveAlongRows(event.key === "j" ? 1 : -1);
  }
}

function followDecision(form) {
  const { kind, other } = form.elements;
  const fixedRoute = () => ({ compliment: "compliments", neither: form.dataset.neither })[kind.value];
  const show = () => {
    const chosen = form.querySelector("[name=department]:checked");
    find("#departments").classList.toggle("unused", Boolean(fixedRoute()));
    find("#departments").classList.toggle("typed-over", Boolean(other.value.trim()));
    find("#destination").textContent = `Send to ${fixedRoute() || other.value.trim() || chosen.dataset.label}`;
  };
  const onChoice = ({ target }) => {
    if (target.name === "department") other.value = "";
    // Only a complaint goes to a department, so choosing one says that this is a complaint.
    if ((target.name === "department" || target === other) && fixedRoute()) kind.value = "complaint";
    show();
  };
  form.addEventListener("input", onChoice);
  form.addEventListener("click", onChoice);
  show();
}

function tryAsTyped(form) {
  let timer, asking;
  const ask = async () => {
    asking?.abort();
    asking = new AbortController();
    const body = new URLSearchParams(new FormData(form));
    try {
      const response = await fetch(form.action, { method: "POST", body, signal: asking.signal });
      const verdict = new DOMParser().parseFromString(await response.text(), "text/html").querySelector("#verdict, .door .card");
      find("#verdict").replaceChildren(...(verdict.id ? verdict.childNodes : [verdict]));
    } catch (error) {
      if (error.name !== "AbortError") find("#verdict").textContent = "The console is not answering.";
    }
  };
  form.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(ask, TRIAL_PAUSE_MS);
  });
}

function reloadSoon(seconds) {
  setInterval(() => find("details.account[open]") || location.reload(), 1000 * seconds);
}

document.addEventListener("keydown", onKey);
document.addEventListener("submit", (event) => {
  const question = event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});
document.addEventListener("click", ({ target }) => {
  if (target.dataset.does === "reload") location.reload();
  if (target.dataset.does === "back") history.back();
});

if (find("#sign-in")) {
  signInFromLink(find("#sign-in"));
  addEventListener("hashchange", () => signInFromLink(find("#sign-in")));
}
if (find("#decision")) followDecision(find("#decision"));
if (find("#trial")) tryAsTyped(find("#trial"));
if (find("[name=reload-seconds]")) reloadSoon(Number(find("[name=reload-seconds]").content));
if (matchMedia("(max-width: 52rem)").matches) {
  find("[data-wide-only]")?.removeAttribute("open");
  find(".rail [aria-current]")?.scrollIntoView({ inline: "center", block: "nearest" });
}
