package prompts_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/muster/muster/prompts"
	"github.com/muster/muster/runtime/core"
)

// chatBrief returns the brief for the second turn of a conversation. Only the session "first" knows the first turn.
func chatBrief(mail core.Mail) core.Brief {
	earlier := core.ChatTurn{Said: "Write a.", Reply: "Wrote it.", Attachments: []core.Attachment{{Name: "old.png"}}}
	return core.Brief{
		Role:    core.Developer,
		TaskID:  "main",
		Attempt: 1,
		Reason:  core.ForMessage,
		Fresh:   true,
		Talking: true,
		Mail:    []core.Mail{mail},
		Chat:    &core.ChatBrief{Phase: core.Talking, KnownTo: "first", History: []core.ChatTurn{earlier}},
	}
}

func TestAConversationIsRetoldOnlyToASessionThatDoesNotKnowIt(t *testing.T) {
	const lastLine = "\n\nmuster: role=developer task=main attempt=1 reason=message"
	b := chatBrief(core.Mail{Reason: core.ForMessage, Said: "Again.", Attachments: []core.Attachment{{Name: "new.png"}}})
	attachmentNames := func(x prompts.Extras) (list []string) {
		for _, a := range prompts.Attachments(b, x) {
			list = append(list, a.Name)
		}
		return list
	}

	loaded := prompts.Extras{SessionID: "first", HasEarlierPrompts: true}
	prompt, err := prompts.Render(b, loaded)
	if err != nil || prompt != "Again."+lastLine {
		t.Errorf("a loaded session gets %q (%v), want only the new message", prompt, err)
	}
	if got := attachmentNames(loaded); !slices.Equal(got, []string{"new.png"}) {
		t.Errorf("a loaded session gets the attachments %q, want only the new one", got)
	}
	other := prompts.Extras{SessionID: "second"}
	prompt, err = prompts.Render(b, other)
	if err != nil || !strings.Contains(prompt, "Wrote it.") || !strings.HasSuffix(prompt, "Again."+lastLine) {
		t.Errorf("a new session gets %q (%v), want the earlier turn and then the new message", prompt, err)
	}
	if got := attachmentNames(other); !slices.Equal(got, []string{"old.png", "new.png"}) {
		t.Errorf("a new session gets the attachments %q, want the old one and the new one", got)
	}
}

func TestASlashCommandIsTheWholePrompt(t *testing.T) {
	prompt, err := prompts.Render(chatBrief(core.Mail{Said: "/review the limiter", Command: true}), prompts.Extras{})
	if err != nil || prompt != "/review the limiter" {
		t.Errorf("the prompt is %q (%v), want only the command", prompt, err)
	}
}
