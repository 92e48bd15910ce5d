package tui

import (
	"cmp"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
)

func (m *model) mayAnswer() bool {
	return m.live() && m.item() != nil && m.item().ID != m.inbox.answered
}

// offers reports whether the item under the cursor takes an option. What a
// question's agent suggests may be spelled like one, and is none.
func (m *model) offers(option core.Option) bool {
	item := m.item()
	return m.mayAnswer() && slices.Contains(item.Options, option) &&
		(item.Kind == core.QuestionItem) == (option == core.Respond)
}

func (m *model) send(answer core.Answer, plan *api.File) {
	req := api.DoRequest{Run: string(m.run.Trace), Input: core.Input{Command: answer}, Plan: plan}
	m.inbox.answered = answer.Item
	callOr(m, api.Do, req, func() { m.inbox.answered = "" }, func(s core.Status) {
		m.tell(fmt.Sprintf("Answered: %s.", answer.Option))
		if s.Waiting == 0 && m.screen == onInbox {
			m.screen = onOverview
		}
	})
}

// answer gives the item under the cursor an option, once it has asked for what that needs.
func (m *model) answer(option core.Option) {
	item := m.item()
	send := func(text string) { m.send(core.Answer{Item: item.ID, Option: option, Text: text}, nil) }
	switch option {
	case core.Allow:
		if m.readRequest() {
			send("")
		}
	case core.Always:
		if m.readRequest() {
			m.askPatterns(item)
		}
	case core.Deny:
		m.ask("Deny", "Why, or what to do instead (optional)", "deny", send).required = false
	case core.Respond:
		m.ask("Reply", "Your answer", "reply", send)
	case core.Rework:
		m.ask("Send the plan back", "What should change?", "send back", send)
	case core.Raise:
		m.ask("Raise the budget", "The new total", "raise", send)
	case core.Accept:
		m.ask("Accept in spite of the halt: this is recorded as an override", "Why (optional)", "accept", send).required = false
	case core.Replan:
		m.ask("Have it planned again", "Advice for the planner (optional)", "replan", send).required = false
	case core.Fix:
		m.ask("Make the fix part of the goal", "Advice (optional)", "fix", send).required = false
	case core.Retry:
		m.retryItem(item)
	case core.Edit:
		m.amend(item)
	case core.Skip:
		m.confirm("Skip "+string(item.Task)+"?", skipping, func() { send("") })
	case core.Abort:
		m.confirm("Abort the run?", "It ends here. What is merged stays on "+m.run.Branch+".", func() { send("") })
	default:
		send("")
	}
}

// readRequest reports whether all of a request has been on the screen, and if not shows more of it.
func (m *model) readRequest() bool {
	read := m.inbox.detail.read(string(m.item().ID), m.inbox.request)
	if !read {
		m.tell(readOn)
	}
	return read
}

const readOn = "There was more to read first. Press the key again."

func (m *model) chooseOffered(n int) {
	if options := offered(m.item()); n < len(options) {
		m.send(core.Answer{Item: m.item().ID, Option: options[n]}, nil)
	}
}

func (m *model) askPatterns(item *core.Item) {
	m.dialog = &dialog{
		title:    "Always allow",
		verb:     "allow",
		required: true,
		choices:  []string{"for this run", "in this repository from now on"},
		input:    newInput("A pattern on each line, such as: go test *", strings.Join(item.Patterns, "\n")),
		submit: func(text string, choice int) {
			m.send(core.Answer{Item: item.ID, Option: core.Always, Text: text, Save: choice == 1}, nil)
		},
	}
}

func (m *model) retryItem(item *core.Item) {
	var role core.Role
	if a := m.run.Agent(item.Agent); a != nil {
		role = a.Role
	} else if item.Cause == core.HaltRejected {
		role = core.Executor
	}
	m.askRetry("Retry", role, func(text, agent string) {
		m.send(core.Answer{Item: item.ID, Option: core.Retry, Text: text, Agent: agent}, nil)
	})
	if !item.Cause.Reassignable() {
		m.dialog.choices = nil // no one agent is to blame
	}
}

// login is the command that logs in to the provider whose halt is under the cursor, if it has one on this machine.
func (m *model) login() []string {
	local := func(a *core.Agent) bool { return a.Host == "" }
	if item := m.item(); m.live() && item != nil && item.Provider != "" &&
		slices.ContainsFunc(m.run.AgentsWaitingFor(item.Provider), local) {
		preset := cmp.Or(m.run.Settings.Providers[item.Provider].Preset, item.Provider)
		if i := slices.IndexFunc(m.ready.Providers, func(p api.Provider) bool { return p.Name == preset }); i >= 0 {
			return m.ready.Providers[i].Login
		}
	}
	return nil
}

func (m *model) logIn() {
	item, command := m.item(), m.login()
	m.lend(exec.Command(command[0], command[1:]...), func(err error) {
		m.fail(err)
		if err == nil {
			m.confirm(
				"Go on with "+item.Provider+"?",
				"Its log-in has finished.",
				func() { m.send(core.Answer{Item: item.ID, Option: core.Retry}, nil) },
			)
		}
	})
}

// lend gives the whole terminal to a program until it ends.
func (m *model) lend(cmd *exec.Cmd, then func(error)) {
	m.do(tea.ExecProcess(cmd, func(err error) tea.Msg {
		if err != nil {
			err = fmt.Errorf("running %s: %w", strings.Join(cmd.Args, " "), err)
		}
		return finished(func() { then(err) })
	}))
}
