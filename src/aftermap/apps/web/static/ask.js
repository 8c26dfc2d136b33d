// The question, and examples that these layers can answer.

import { byId, el, empty, fill } from "./dom.js";
import { RunView } from "./runs.js";
import { onState } from "./state.js";

const form = byId("ask-form");
const input = byId("question");
const view = new RunView("ask", "ask", { restore: ({ question }) => (input.value = question) });

function ask(question) {
  input.value = question;
  byId("ask").scrollTop = 0;
  if (question) view.start({ kind: "ask", question });
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  ask(input.value.trim());
});

input.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  form.requestSubmit();
});

onState(({ examples, layers, model }) => {
  const example = (question) => el("li", {}, el("button.example", { onclick: () => ask(question) }, question));
  fill(
    byId("examples"),
    !layers.length && empty("Nothing to ask about yet", "Add a hazard map under Data, with people, buildings or roads."),
    examples.length > 0 && [el("h2", {}, "Questions these layers can answer"), el("ul.plain", {}, examples.map(example))],
    model && el("p.note", {}, `The model ${model} chooses the steps. It never supplies a number.`),
  );
});
