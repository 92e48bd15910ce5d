package bridge

import (
	"net/url"
	"testing"

	"github.com/muster/muster/runtime/core"
)

func TestTokenNeedsTLSOffLoopback(t *testing.T) {
	for address, refused := range map[string]bool{
		"http://agent.invalid": true, "http://localhost.invalid": true, "http://127.0.0.1.invalid": true,
		"https://agent.invalid": false, "http://localhost:1": false, "http://[::1]:1": false,
	} {
		if u, err := url.Parse(address); err != nil || unencrypted(u) != refused {
			t.Errorf("%s: want refused to be %v (%v)", address, refused, err)
		}
	}
}

// answered returns the brief of a turn that delivers the answer to a question.
func answered(question, said string) brief {
	return brief{
		Mail:      []core.Mail{{Reason: core.ForAnswer, Text: question + said}},
		Decisions: []core.Decision{{About: question, Text: said}},
	}
}

func TestAnAnswerIsGivenOnceAndToItsQuestion(t *testing.T) {
	b := answered("Why? [ref]", "Because.")
	b.Decisions = append(
		[]core.Decision{{About: "Why? [ref]", Text: "An earlier answer."}, {About: "How? [other]", Text: "Thus."}},
		b.Decisions...)
	if got, other := b.answerTo("[ref]"), b.answerTo("[other]"); got != "Because." || other != "" {
		t.Errorf("the answers are %q and %q, want the newest for the first question and none for the other", got, other)
	}
	b.Mail = nil
	if b.answerTo("[ref]") != "" {
		t.Error("the next turn gives the answer again")
	}
}
