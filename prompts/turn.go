package prompts

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/text"
)

// mail writes every answer and message. There can be thousands of events, so those beyond a limit are only counted.
func (p *promptBuilder) mail(mail []core.Mail) {
	eventBytesLeft := maxHistory
	dropped := 0
	for _, m := range mail {
		switch {
		case m.Message != nil:
			p.quote("# A message\nIf it needs a reply, use `send_message_to_agent`.", messageJSON(m.Message))
		case m.Reason == core.ForAnswer:
			p.quote("# An answer", m.Text)
		case m.Reason != core.ForEvent:
			p.quote("# A message from the person\nIt amends your assignment.", cmp.Or(m.Text, m.Said))
		case eventBytesLeft > 0:
			p.quote("# An event", text.Shorten(m.Text, maxHistory))
			eventBytesLeft -= len(m.Text)
		default:
			dropped++
		}
	}
	if dropped > 0 {
		p.paragraph(fmt.Sprintf("%d more events are left out.", dropped))
	}
}

func messageJSON(m *core.Message) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(m); err != nil {
		return fmt.Sprintf("Message %s from %s cannot be read: %v", m.ID, m.From, err)
	}
	return out.String()
}

// howToFinish tells the agent how to finish, and why it is prompted if that is not obvious.
func (p *promptBuilder) howToFinish(b core.Brief) error {
	call, instruction := closingCall(b)
	if call == "" {
		return fmt.Errorf("there is no prompt for the role %q", b.Role)
	}
	p.section("How to finish", "")
	switch {
	case b.MadeClosingCall:
		p.paragraph(fmt.Sprintf("Your call of `%s` stands. If anything above changes your work or your answer, "+
			"act on it and call again. Then end your turn.", call))
		return nil
	case b.Reason == core.Reminder && isCoordinator(b):
		p.paragraph(
			"Your turn ended without `report_to_parent`, and nothing that you wait for is running, so nothing will wake you. " +
				"Delegate what remains (`list_tasks` shows it), or report.",
		)
	case b.Reason == core.Reminder:
		p.paragraph(fmt.Sprintf("Your turn ended without an accepted call of `%s`, a tool of the MCP server `muster`. "+
			"Nobody acts on what you write outside a tool call. If you need the person, %s.", call, wayToAsk(b)))
	case b.Reason == core.Resumption && b.Role.Writes():
		p.paragraph(
			"You were interrupted, and this is your assignment again. Your files are as you left them: see what is done " +
				"before you go on.",
		)
	case b.Reason == core.Resumption:
		p.paragraph("You were interrupted, and this is your assignment again.")
	}
	p.paragraph(instruction)
	return nil
}

// wayToAsk says how an agent puts a question to the person with the tools that it is shown.
func wayToAsk(b core.Brief) string {
	switch b.Role {
	case core.Planner:
		return "submit `questions`"
	case core.Reviewer:
		return "give the verdict `escalate`"
	default:
		return "call `ask_human`"
	}
}

// closingCall returns the tool with which the agent hands in its work, and the instruction to call it. Both are empty
// for an unknown role.
func closingCall(b core.Brief) (name, instruction string) {
	switch {
	case isCoordinator(b):
		return "report_to_parent", "While tasks run, end your turn to wait. Once all have ended and the goal is met, " +
			"call `report_to_parent` with a summary for the person, and end your turn. " +
			"If it cannot be met, report with `success` false."
	case b.Role == core.Planner:
		return "submit_plan", "Call `submit_plan`, then end your turn. If it is refused, mend all that it names and " +
			"call again; the third refusal stops the run."
	case b.Role.Writes():
		return "report_to_parent", "When the work is done, call `report_to_parent` and end your turn; without that " +
			"call it does not count. If you cannot finish, report why, with `success` false."
	case b.Role == core.Tester:
		return "report_to_parent", "Call `report_to_parent` with the `verification_commands` that run your tests from " +
			"the repository's root, and end your turn. If the task says too little to be tested, report why, with " +
			"`success` false."
	case b.Role == core.Reviewer:
		return "submit_review", "Call `submit_review` with your `verdict`, a `summary`, " +
			criteriaWanted(b) + " and any `findings`. Then end your turn."
	case b.Role == core.Guardian:
		return "submit_review", "Call `submit_review` with your `verdict`, a `summary` and any `findings`, but no " +
			"`criteria`. Then end your turn."
	case b.Role == core.Summarizer:
		return "report_to_parent", "Call `report_to_parent` with your notes as the `summary` and `success` true, " +
			"whether or not the agent's work went well. Then end your turn."
	}
	return "", ""
}

// criteriaWanted says what a reviewer must give as the `criteria` of its review.
func criteriaWanted(b core.Brief) string {
	t := b.Task
	if t != nil && revisedTask(b) != nil {
		return "no `criteria` (if the change breaks one, give a finding)"
	}
	if t == nil || len(t.Criteria) == 0 {
		return "no `criteria` (the task has none, so judge it by its objective)"
	}
	return fmt.Sprintf("`criteria` (exactly %d, in the task's order, each with `met` and `evidence`)", len(t.Criteria))
}
