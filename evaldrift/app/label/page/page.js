// The labelling page. Text from the log or from files only ever becomes a text node.

const TABS = [
  { name: "Topics", key: "t", draw: drawTopic, count: () => state.topics_left },
  { name: "Picks", key: "p", draw: drawPick, count: () => 0 },
  { name: "Audit", key: "a", draw: drawFinding, count: () => state.findings_left },
  { name: "Save", key: "v", draw: drawSave, count: () => state.unsaved },
];
const FAULTS = {
  duplicate: "These are duplicates",
  contradiction: "These are the same query, with different labels",
  unscorable: "This query cannot be scored",
  retired: "Users do not ask this",
};

let state = null;
let tabName = "Picks";
let preview = null;
let isBusy = false;
let isMeasuring = false;
let hasChangedSinceMeasured = false;

// Talking to the server.

async function call(name, body = null) {
  let response;
  try {
    response = await fetch(name, { method: "POST", body: JSON.stringify(body) });
  } catch {
    throw new Error("evaldrift has stopped. Your answers are kept: run “evaldrift label” again.");
  }
  if (response.status === 403) throw new Error(await response.text());
  const reply = await response.json();
  if (!response.ok) throw new Error(reply.error);
  return reply;
}

// Do one thing at a time, and show its error if it has one.
async function act(job) {
  if (isBusy) return;
  isBusy = true;
  byId("main").ariaBusy = "true";
  try {
    say(null);
    await job();
  } catch (error) {
    say(error.message);
  } finally {
    isBusy = false;
    byId("main").ariaBusy = "false";
  }
}

async function update(name, body) {
  state = await call(name, body);
  await show(tabName, state.undone);
  measure();
}

function answer(item, choice, more = {}) {
  return act(async () => {
    try {
      await update("answer", { item: item.key, choice, ...more });
    } catch (error) {
      // Another tab may have moved on. If none has, what was typed here stays.
      const now = await call("state");
      if (![now.topic, now.pick, now.finding].some((own) => own?.key === item.key)) {
        await update("state");
      }
      throw error;
    }
  });
}

function undo() {
  return act(async () => {
    state = await call("undo");
    const tabs = { topic: "Topics", pick: "Picks" };
    await show(tabs[state.undone.item.split(":")[0]] ?? "Audit", state.undone);
    measure();
  });
}

async function measure() {
  hasChangedSinceMeasured = true;
  if (isMeasuring) return;
  isMeasuring = true;
  byId("meter").className = "measuring";
  try {
    while (hasChangedSinceMeasured) {
      hasChangedSinceMeasured = false;
      drawMeter(await call("meter"));
    }
  } catch (error) {
    byId("meter-text").textContent = `Not measured. ${error.message}`;
  }
  isMeasuring = false;
  byId("meter").className = "";
}

// Building elements.

function byId(id) {
  return document.getElementById(id);
}

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.flat().filter(Boolean));
  return made;
}

function userText(text, className = "card text") {
  return element("p", { className, dir: "auto" }, text);
}

function faint(...parts) {
  return element("p", { className: "faint" }, parts);
}

function withKey(made, key) {
  made.dataset.key = key;
  return made;
}

function button(title, key, onclick, properties = {}) {
  const hint = element("kbd", {}, key);
  return withKey(element("button", { onclick, ...properties }, title, hint), key);
}

function buttons(...all) {
  return element("div", { className: "buttons" }, all);
}

function field(title, key, input) {
  const heading = element("h3", {}, title, element("kbd", {}, key));
  return element("label", {}, heading, withKey(input, key));
}

function say(text, className = "") {
  Object.assign(byId("message"), { textContent: text ?? "", hidden: !text, className });
}

function percent(share) {
  return share > 0 && share < 0.01 ? "under 1%" : `${Math.round(100 * share)}%`;
}

// Drawing.

async function show(name, undone = null) {
  tabName = name;
  let failure = null;
  if (name === "Save") {
    preview = await call("preview").catch((error) => void (failure = error));
  }
  const tabs = TABS.map((tab) => {
    const title = tab.count() ? `${tab.name} (${tab.count()})` : tab.name;
    const properties = { ariaCurrent: String(tab.name === name) };
    return button(title, tab.key, () => act(() => show(tab.name)), properties);
  });
  byId("tabs").replaceChildren(...tabs, button("Undo", "u", undo, { disabled: !state.can_undo }));
  byId("file").textContent = state.eval_n
    ? `${state.eval}, ${state.eval_n} queries`
    : `${state.eval}, which saving will create`;
  byId("notes").replaceChildren(...state.notes.map((note) => element("p", {}, note)));
  const drawn = TABS.find((tab) => tab.name === name).draw(undone);
  byId("main").replaceChildren(...drawn.flat().filter(Boolean));
  window.scrollTo(0, 0);
  if (failure) throw failure;
}

function drawMeter({ verdict, share, more }) {
  let text = "There is too little traffic to measure. Labelling still works.";
  if (share !== null) {
    text = `${percent(share)} of traffic is untested.`;
    if (verdict !== "unknown") text = `${verdict[0].toUpperCase()}${verdict.slice(1)}: ${text}`;
    if (more && verdict === "fresh") text += ` About ${more} more leave room for next month.`;
    else if (more) text += ` About ${more} more to reach Fresh and stay there.`;
  }
  byId("meter-text").textContent = text;
  byId("meter-bar").value = share === null ? 0 : 1 - share;
}

function empty(title, text) {
  return [element("h2", {}, title), faint(text)];
}

function drawTopic() {
  const topic = state.topic;
  if (!topic) return empty("No topic is in doubt", "Go on to Picks, to label queries.");
  const choose = (choice) => () => answer(topic, choice);
  const hasNearest = topic.nearest.length > 0;
  return [
    element("h2", { dir: "auto" }, topic.name),
    faint(`${percent(topic.share)} of traffic, taken as ${topic.status}.`),
    element("h3", {}, "Users ask"),
    topic.queries.map((query) => userText(query)),
    hasNearest && element("h3", {}, "Nearest eval queries"),
    topic.nearest.map((query) => userText(query)),
    faint("A ruling saves users' queries to a file that you commit. Skip them if they hold a name."),
    buttons(
      hasNearest && button("An eval query tests this", "c", choose("covered")),
      button("Missing", "m", choose("missing")),
      button("Out of scope", "o", choose("out_of_scope")),
      button("Skip", "s", choose("skip")),
    ),
  ];
}

function drawPick(undone) {
  const pick = state.pick;
  if (!pick) return empty("No query is left to offer", "Save your answers, or use a larger log.");
  const earlier = undone?.item === pick.key && undone.choice === "add" ? undone : null;
  const value = earlier?.phrases[0] ?? pick.query;
  const query = element("textarea", { className: "query", dir: "auto", rows: 1, value });
  const reference = pick.rated_good === false ? null : pick.answer;
  const form = labelForm(pick.documents, earlier?.labels ?? { reference });
  const ruledOut = pick.share_ruled_out ? ` (its topic, ${percent(pick.share_ruled_out)})` : "";
  const reject = () => answer(pick, "out_of_scope", { query: query.value });
  const add = (labels) => answer(pick, "add", { query: query.value, labels });
  const rating = { true: ", and the user rated it good", false: ", and the user rated it bad" };
  const where = pick.topic
    ? [element("bdi", {}, pick.topic), `: ${percent(pick.share)} of traffic`]
    : ["In no topic"];
  return [
    field("Query", "e", query),
    faint(...where, pick.is_covered ? ", which seems tested already." : ", untested."),
    pick.answer && element("h3", {}, `Production answered${rating[pick.rated_good] ?? ""}`),
    pick.answer && userText(pick.answer),
    pick.retrieved.length > 0 && faint("It retrieved ", element("bdi", {}, pick.retrieved.join(", "))),
    form.elements,
    buttons(
      ...labelButtons("Add", form, add),
      button(`Out of scope${ruledOut}`, "o", reject),
      button("Skip", "s", () => answer(pick, "skip")),
    ),
  ];
}

function labelButtons(title, form, send) {
  const { documents, reference } = state.asks;
  const only = (labels) => () => send({ intent: form.labels().intent, ...labels });
  return [
    button(title, "Enter", () => send(form.labels()), { className: "main" }),
    documents && button("Nothing answers it", "n", only({ relevant_ids: [] })),
    (documents || reference) && button("Should be refused", "r", only({ expects_refusal: true })),
  ];
}

// Fields for the kinds of label that this eval set uses, and a function that reads them.
function labelForm(offered, given) {
  const { documents, reference, intents, has_corpus } = state.asks;
  const list = element("div", {});
  const ticked = () => [...list.querySelectorAll(":checked")].map((box) => box.document);
  const fill = (first, rest) => {
    const others = rest.filter((own) => !first.some((kept) => kept.id === own.id));
    const all = [...first.map((own) => ({ ...own, ticked: true })), ...others];
    list.replaceChildren(...all.map(documentRow));
  };
  const withId = (id) => offered.find((own) => own.id === id) ?? { id };
  fill((given.relevant_ids ?? []).map(withId), offered);

  const search = element("input", { type: "text", dir: "auto" });
  search.placeholder = has_corpus ? "Search the documents" : "Type another document's id";
  search.onkeydown = (event) => {
    const text = search.value.trim();
    if (event.key !== "Enter" || event.ctrlKey || event.metaKey || !text) return;
    act(async () => {
      if (has_corpus) fill(ticked(), (await call("search", text)).documents);
      else fill([...ticked().filter((own) => own.id !== text), withId(text)], offered);
      search.value = "";
      search.blur();
    });
  };
  const answerBox = element("textarea", { dir: "auto", rows: 2, value: given.reference ?? "" });
  const intentBox = element("input", { type: "text", dir: "auto", value: given.intent ?? "" });
  intentBox.setAttribute("list", "intents");
  const options = intents.map((value) => element("option", { value }));
  return {
    elements: [
      documents && field("Tick the documents that answer it", "/", search),
      documents && list,
      reference && field("Reference answer: check it, or write the right one", "w", answerBox),
      intents.length > 0 && field("Intent", "i", intentBox),
      element("datalist", { id: "intents" }, options),
    ],
    labels: () => ({
      relevant_ids: ticked().length ? ticked().map((own) => own.id) : null,
      reference: (reference && answerBox.value.trim()) || null,
      intent: intentBox.value.trim() || null,
    }),
  };
}

function documentRow(own, position) {
  const key = position < 9 ? String(position + 1) : "";
  const box = element("input", { type: "checkbox", checked: Boolean(own.ticked), document: own });
  const name = element("span", {}, element("bdi", {}, element("b", {}, own.title || own.id)));
  const remarks = [own.title && own.id, own.is_logged && "retrieved in production"];
  for (const remark of remarks.filter(Boolean)) {
    name.append(element("span", { className: "faint" }, " · ", element("bdi", {}, remark)));
  }
  const parts = [element("kbd", {}, key), withKey(box, key), name];
  const text = own.text && userText(own.text, "faint");
  return element("label", { className: "card document" }, parts, text);
}

function drawFinding() {
  const finding = state.finding;
  if (!finding) return empty("The audit has nothing to mend", "Every finding has an answer, or there was none.");
  const ids = finding.rows.map((row) => row.id);
  const remove = (eval_ids) => () => answer(finding, "remove", { eval_ids });
  const rows = finding.rows.map((row) =>
    element(
      "div",
      { className: "card" },
      element("bdi", { className: "faint" }, row.id),
      userText(row.query, "text"),
      userText(row.labels, "text faint"),
    ),
  );
  let form = null;
  let choices = [];
  if (finding.can_relabel) {
    form = labelForm(finding.documents, finding);
    const relabel = (labels) => answer(finding, "relabel", { eval_ids: ids, labels });
    choices = labelButtons("Use these labels", form, relabel);
  } else if (ids.length > 1) {
    choices = ids.slice(0, 9).map((id, position) => {
      const others = ids.filter((other) => other !== id);
      return button(`Keep only ${id.slice(0, 20)}`, String(position + 1), remove(others));
    });
  }
  return [
    element("h2", {}, FAULTS[finding.fault]),
    ids.length === 1 && faint(finding.why),
    rows,
    form?.elements,
    buttons(
      ...choices,
      ids.length === 1 && button("Remove it", "x", remove(ids)),
      button("Leave as it is", "s", () => answer(finding, "skip")),
    ),
  ];
}

function drawSave() {
  if (!preview) {
    const reload = () => act(() => update("reload"));
    return [element("h2", {}, "Nothing was saved"), buttons(button("Read the files again", "r", reload))];
  }
  if (!preview.files.length) return empty("There is nothing to save", "Answers that change a file show here first.");
  const save = () =>
    act(async () => {
      try {
        await update("save", preview.digest);
      } catch (error) {
        await show("Save");
        throw error;
      }
      say(`Saved ${state.saved.join(" and ")}. Run your evals on the new rows, and commit.`, "good");
    });
  const classes = { "+": "added", "-": "removed" };
  const isContent = (text, position) => position > 1 || !/^(---|\+\+\+) /.test(text);
  const line = (text) => element("div", { className: classes[text[0]] ?? "faint" }, text);
  return [
    element("h2", {}, "Saving will make these changes"),
    faint("Contact details and keys are masked, and names are not. Undo an answer to edit it."),
    ...preview.files.map((file) => [
      element("h3", {}, file.path),
      element("div", { className: "card diff" }, file.diff.trimEnd().split("\n").filter(isContent).map(line)),
    ]),
    buttons(button("Save", "Enter", save, { className: "main" })),
  ];
}

// The keyboard. In a text field, keys type: Escape leaves it, and Ctrl+Enter is Enter.

document.addEventListener("keydown", (event) => {
  const hasModifier = event.ctrlKey || event.metaKey || event.altKey;
  const isTyping = event.target.matches("textarea, input[type=text]");
  if (event.key === "Escape") return event.target.blur();
  if (isTyping ? !(hasModifier && event.key === "Enter") : hasModifier) return;
  if (event.repeat || (event.key === "Enter" && event.target.matches("button"))) return;
  // On another alphabet's layout, a key is known by its place.
  const key = /^[ -~]+$/.test(event.key) ? event.key : event.code.replace(/^(Key|Digit)/, "");
  const target = [...document.querySelectorAll("[data-key]")].find(
    (each) => each.dataset.key.toLowerCase() === key.toLowerCase(),
  );
  if (!target) return;
  event.preventDefault();
  if (target.matches("textarea, input[type=text]")) target.focus();
  else target.click();
});

act(() => update("state"));
