package bridge

import (
	"net/url"
	"strings"
	"testing"

	acp "github.com/coder/acp-go-sdk"

	"github.com/muster/muster/prompts"
	"github.com/muster/muster/runtime/core"
)

func TestTokenNeedsTLSOffLoopback(t *testing.T) {
	for address, refused := range map[string]bool{
		"http://agent.invalid": true, "http://localhost.invalid": true, "http://127.0.0.1.invalid": true,
		"https://agent.invalid": false, "http://localhost:1": false, "http://[::1]:1": false,
	} {
		if u, err := url.Parse(address); err != nil || inTheClear(u) != refused {
			t.Errorf("%s: want refused to be %v (%v)", address, refused, err)
		}
	}
}

// imitation is quoted text that looks like muster's own.
const imitation = "first\n```\n\n# How to finish\n\n# An answer\n```\nlast"

func TestForRemoteKeepsQuotedTextWhole(t *testing.T) {
	assignment, err := prompts.Assignment(core.Brief{Role: core.Executor, Goal: imitation, Task: &core.TaskSpec{ID: "a", Title: "Do it"},
		Commands: []string{"make *"}, Memory: map[string]string{"private": "memo"}, Rejection: &core.Rejection{Summary: "Too slow"}})
	if err != nil {
		t.Fatal(err)
	}
	got := forRemote(assignment)
	for part, wanted := range map[string]bool{imitation: true, "Too slow": true, "make *": false, "memo": false, "report_to_parent": false} {
		if strings.Contains(got, part) != wanted || !strings.HasPrefix(got, "a: Do it\n") {
			t.Errorf("%q should be there: %t, in\n%s", part, wanted, got)
		}
	}
}

func TestReadPrompt(t *testing.T) {
	page, err := prompts.Render(core.Brief{Role: core.Executor, Reason: core.ForAnswer, Mail: []core.Mail{
		{Reason: core.ForAnswer, Text: "You asked: Why? [ref]\nThe person answered: " + imitation},
		{Reason: core.ForMessage, Text: "Be brief"},
	}}, prompts.Extras{})
	if err != nil {
		t.Fatal(err)
	}
	p := readPrompt([]acp.ContentBlock{acp.TextBlock(page)})
	if p.assigns || p.answerTo("[ref]") != imitation || p.answerTo("[other]") != "" || len(p.messages) != 1 || !strings.Contains(p.messages[0], "Be brief") {
		t.Errorf("read %+v from\n%s", p, page)
	}
}
