package prompts

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/text"
)

// maxEarlierAttachments is how many attachments from earlier prompts are sent to a session that has not seen them. If
// there are more, the latest are sent.
const maxEarlierAttachments = 10

// slashCommand returns the provider's slash command that is the whole of a turn's prompt, or "".
func slashCommand(b core.Brief) string {
	if asked := openQuestion(b); asked != nil && asked.Command {
		return text.Clean(asked.Question)
	}
	if len(b.Mail) == 1 && b.Mail[0].Command {
		return text.Clean(b.Mail[0].Said)
	}
	return ""
}

// openQuestion returns the person's question about an inbox item, if this turn answers one. Otherwise it returns nil.
func openQuestion(b core.Brief) *core.Exchange {
	if b.QuestionItem == nil {
		return nil
	}
	return b.QuestionItem.OpenQuestion()
}

// knowsChat reports whether the agent's session has been told everything that was said in the conversation.
func knowsChat(b core.Brief, x *Extras) bool {
	return x != nil && x.HasEarlierPrompts && x.SessionID == b.Chat.KnownTo
}

// chatTurn writes a turn of a conversation. Usually that is only what the person said.
func (p *promptBuilder) chatTurn(b core.Brief, x *Extras) error {
	if !knowsChat(b, x) {
		description, err := describeRole(b)
		if err != nil {
			return err
		}
		p.section("Your role", description)
		p.quote("# The project", joinLines(b.Project, b.Context))
		p.location(b)
		p.permissions(b)
		p.list("Checks that the work must pass if the person submits it:", b.Checks)
		p.memory(b)
		p.chatHistory(b)
	} else if continuesSession(b, x) {
		p.paragraph("Your work is merged, and the conversation goes on. Reply as before, with no report. The person says:")
	}
	if b.LeftProvider {
		p.paragraph("Another provider gave those replies, and can no longer serve. It may have begun on the message " +
			"below, so see what is done before you go on.")
	} else if b.Reason == core.Resumption {
		p.paragraph("You were interrupted. Your files are as you left them: see what is done before you go on.")
	}
	if !knowsChat(b, x) && len(b.Mail) > 0 {
		p.section("The person says", "")
	}
	for _, m := range b.Mail {
		p.chatMail(m)
	}
	return nil
}

// chatMail writes mail in a conversation. The person's words are the prompt itself, so they are not put in a fence.
// Mail from anyone else is written as it is outside a conversation.
func (p *promptBuilder) chatMail(m core.Mail) {
	if m.Said == "" {
		p.mail([]core.Mail{m})
		return
	}
	p.paragraph(strings.Trim(text.Clean(m.Said), "\n"))
}

// chatHistory writes the earlier turns of a conversation, or as many of the latest as fit.
func (p *promptBuilder) chatHistory(b core.Brief) {
	history := joinLast(b.Chat.History, maxHistory, "turns", func(turn core.ChatTurn) string {
		said := labelled("The person: ", text.Shorten(turn.Said, maxReport))
		reply := labelled("The reply ended: ", turn.Reply)
		return joinLines(said, reply)
	})
	p.quote("# The conversation so far\nIts changes are in your checkout.", history)
}

// submittedChat tells the agent of a conversation that the person has submitted its work.
func (p *promptBuilder) submittedChat(b core.Brief, x *Extras) {
	if !knowsChat(b, x) {
		p.quote("# The project", joinLines(b.Project, b.Context))
		p.memory(b)
		p.chatHistory(b)
	}
	p.commitStyle(b)
	p.section("The person has submitted the work", "muster will run the checks on your files, and then a reviewer "+
		"will judge them. The person has accepted the files as they are, so change nothing now. Describe the whole "+
		"of the work in your report. If a check or the reviewer finds a fault, you will be told.")
}

// handedOverChat tells the planner about the conversation that it takes over.
func (p *promptBuilder) handedOverChat(b core.Brief, x *Extras) {
	if !knowsChat(b, x) {
		p.chatHistory(b)
	}
	if draft := b.Chat.Draft; draft != nil {
		p.list("The conversation changed the files below. They are in your checkout, and are not merged. The first "+
			"task of your plan that depends on no other starts from them, and must finish or undo them:", draft.Changed)
	}
}

// questionTurn writes a turn in which the agent only answers a person's question about an inbox item.
func (p *promptBuilder) questionTurn(b core.Brief, x *Extras) error {
	item := b.QuestionItem
	if !x.HasEarlierPrompts {
		description, err := describeRole(b)
		if err != nil {
			return err
		}
		p.section("Your role", description)
		p.paragraph(commonRules)
		p.assignment(b, x)
	}
	shown := item.Title
	if !x.HasEarlierPrompts || item.Kind == core.HaltItem {
		shown = joinLines(item.Title, text.Shorten(item.Detail, maxReport))
	}
	p.quote(fmt.Sprintf("# What the person is deciding\nThis %s item waits for their answer.", item.Kind), shown)
	if open := item.OpenQuestion(); open != nil {
		p.quote("# Their question", open.Question)
	}
	p.section("How to finish", "Answer in a few sentences of prose, and end your turn. The question does not change "+
		"your assignment. Change no file, and hand nothing in. The person's decision will be your next prompt.")
	return nil
}

// Steering returns the text of mail that joins a turn in progress. In a conversation, a person's message is just what
// they said.
func Steering(m core.Mail, talking bool) string {
	var p promptBuilder
	if talking {
		p.chatMail(m)
	} else {
		p.mail([]core.Mail{m})
	}
	return p.text()
}

// Attachments returns the files to send with a turn's prompt: those of its mail, and earlier ones that the agent's
// session has not seen.
func Attachments(b core.Brief, x Extras) []core.Attachment {
	var earlier []core.Attachment
	switch {
	case slashCommand(b) != "": // A slash command is sent without earlier attachments.
	case b.Talking && !knowsChat(b, &x):
		for _, turn := range b.Chat.History {
			earlier = append(earlier, turn.Attachments...)
		}
	case b.Talking: // The session has seen those of the earlier turns.
	case !x.HasEarlierPrompts:
		earlier = b.Attachments
	case b.Reason.IncludesAssignment(): // The prompt has the whole assignment.
		seen := min(b.SeenAttachments, len(b.Attachments))
		earlier = b.Attachments[seen:]
	}
	firstKept := max(0, len(earlier)-maxEarlierAttachments)
	all := slices.Clone(earlier[firstKept:])
	for _, m := range b.Mail {
		all = append(all, m.Attachments...)
	}
	if asked := openQuestion(b); asked != nil {
		all = append(all, asked.Attachments...)
	}
	return all
}

// unsentAttachments names the attachments that could not be sent with the prompt, so that the agent can fetch them.
func (p *promptBuilder) unsentAttachments(attachments []core.Attachment) {
	var names []string
	for _, a := range attachments {
		name := cmp.Or(text.Line(a.Name, maxTitle), "no name")
		names = append(names, fmt.Sprintf("%s (%s, %d bytes)", a.ID, name, a.Size))
	}
	p.list("The person attached these files. `get_artifact` reads them:", names)
}
