"""The built-in planner: it reads a question, runs its plan and words the figures, or refuses and says why."""

import re

from aftermap.agents.answer import Reply
from aftermap.agents.builtin.clipping import clipping
from aftermap.agents.builtin.compiling import compile_plan
from aftermap.agents.builtin.drafting import Draft
from aftermap.agents.builtin.examples import offer
from aftermap.agents.builtin.parsing import parse
from aftermap.agents.builtin.picturing import drawn, wish_in, with_drawing
from aftermap.agents.builtin.query import Refusal, Trip, Unclear
from aftermap.agents.builtin.reading import reading_of
from aftermap.agents.builtin.wording import text_of
from aftermap.core.errors import NotApplicableError, PlanError
from aftermap.plans.executor import Executor


def answer(question: str, executor: Executor) -> Reply:
    """Raises InputError for a file that cannot be used."""
    reading = "The question was not understood."
    try:
        draft = Draft(executor)
        wish = wish_in(question)
        query = parse(wish.question if wish else question, draft)
        reading = reading_of(query, draft)
        plan = compile_plan(query, draft)
        plan = with_drawing(wish, query, plan, draft) if wish else plan
        # Planning may add notes of its own.
        reading, run = reading_of(query, draft), executor.run(plan)
        text = " ".join([text_of(query, run), *([] if isinstance(query, Trip) else clipping(draft, run))])
        if wish:
            reading, text = f"A {wish.form}, with this figure. {reading}", f"{text} {drawn(wish, run)}"
        return Reply(status="answered", reading=reading, text=text, headline="value", run=run)
    except Unclear as refusal:
        reason = f"{refusal} A language model may understand it: add --model PROVIDER:NAME."
    except (Refusal, NotApplicableError) as refusal:
        reason = str(refusal)
    except PlanError as error:
        reason = _reason(error.problems[0])
    return Reply(status="refused", reading=reading, text=f"{reason} {offer(executor.event)}")


def _reason(problem: str) -> str:
    """The checker's words without the step, which the user did not write."""
    if "no column 'name'" in problem:
        return "Its layer holds no names. Ask how many there are instead."
    if "no column 'capacity'" in problem:
        return "The shelters layer gives no capacity."
    reason = re.sub(r"^(Step '\w+' \(\w+\): |Nothing can be answered\. )", "", problem)
    return reason if "/" in reason.partition(" ")[0] else reason[:1].upper() + reason[1:]
