//go:build realagents

package main

import (
	"bytes"
	"encoding/json"
	"image"
	"image/png"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/muster/muster/acp"
	model "github.com/muster/muster/acp/scriptedmodel"
	"github.com/muster/muster/runtime/core"
)

// onWords returns a rule with which the model answers a prompt that matches a regular expression.
func onWords(words string, steps ...model.Step) model.Rule {
	return model.Rule{Match: regexp.MustCompile(words), Steps: steps}
}

// requestWith returns the body of the latest request for a reply that contains some text, or "".
func (h realHarness) requestWith(text string) string {
	for _, exchange := range slices.Backward(h.model.Exchanges()) {
		if exchange.Reply.Scripted && strings.Contains(exchange.Request.Body, text) {
			return exchange.Request.Body
		}
	}
	return ""
}

// factsOf returns the contents of the newest run's events of one type.
func factsOf[F core.Fact](h realHarness) (facts []F) {
	for _, e := range h.events() {
		if f, ok := e.Data.(F); ok {
			facts = append(facts, f)
		}
	}
	return facts
}

func TestEachRealAgentHoldsAConversation(t *testing.T) {
	for _, preset := range acp.Presets() {
		t.Run(preset.Name, func(t *testing.T) {
			h := newRealHarness(t, "provider: "+preset.Name+"\npermissions: {default: allow}\n", []string{preset.Name},
				onWords("Describe the picture", model.Step{Text: "It is a square."}),
				onWords("Write the note", model.Shell("echo noted > note.txt")),
				onWords("Take your time", model.Shell("sh wait.sh")),
				onWords("Mention zebras", model.Step{Text: "Zebras."}),
			)
			// This stands for a slow command. It is in a script because Qwen did not wait for a bare sleep.
			check(t, h.write("repo/wait.sh", "sleep 5\n"))
			h.run("sh", "-c", "git add . && git commit -qm Script")
			var picture bytes.Buffer
			check(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 32, 32))))
			check(t, h.write("shot.png", picture.String()))
			reply := h.muster("chat", "--attach", h.path("shot.png"), "Describe the picture.")
			if !bytes.Contains(reply, []byte("It is a square.")) {
				t.Errorf("the reply is %q, want the model's description", reply)
			}
			if !regexp.MustCompile(`image/(png|jpeg|webp)`).MatchString(h.requestWith("Describe the picture")) {
				t.Error("the image did not reach the model")
			}

			run := string(h.status().Trace)
			h.muster("daemon", "stop")
			h.muster("chat", "--run", run, "Write the note.")
			request := h.requestWith("Write the note")
			const historyHeading = "The conversation so far" // muster writes it when it starts a new session.
			if !strings.Contains(request, "It is a square.") || strings.Contains(request, historyHeading) {
				t.Error("the session was not loaded after the restart")
			}
			if diff := h.run("muster", "diff"); !strings.Contains(diff, "+noted") {
				t.Errorf("the diff lacks the note: %q", diff)
			}
			h.steer(t, run)
			h.slashCommand(t, run)
		})
	}
}

// steer sends a message during a turn. It must join that turn if the provider can be steered, and else be the next.
func (h realHarness) steer(t *testing.T, run string) {
	h.muster("chat", "--run", run, "--detach", "Take your time.")
	for deadline := time.Now().Add(2 * time.Minute); h.requestWith("Take your time") == ""; {
		if time.Now().After(deadline) {
			t.Fatal("the turn did not start")
		}
		time.Sleep(50 * time.Millisecond)
	}
	h.muster("chat", "--run", run, "Mention zebras.")
	steers := factsOf[core.AgentStarted](h)[0].Steers
	joined := slices.ContainsFunc(factsOf[core.SteeringEnded](h), func(f core.SteeringEnded) bool { return f.Taken })
	t.Logf("can be steered: %v", steers)
	reachedModel := h.requestWith("Mention zebras") != ""
	if joined != steers || !reachedModel {
		t.Errorf("the message joined the turn: %v; it reached the model: %v", joined, reachedModel)
	}
}

// slashCommand runs one of the provider's commands that only prints something, if it offers one.
func (h realHarness) slashCommand(t *testing.T, run string) {
	var names []string
	for _, offered := range factsOf[core.CommandsOffered](h) {
		for _, command := range offered.Commands {
			names = append(names, command.Name)
		}
	}
	for _, name := range []string{"status", "context", "about", "session", "usage"} {
		if !slices.Contains(names, name) {
			continue
		}
		var result chatResult
		check(t, json.Unmarshal(h.muster("chat", "--run", run, "--json", "/"+name), &result))
		t.Logf("/%s gave %.60q", name, result.Reply)
		isModelsReply := strings.HasPrefix(result.Reply, "Zebras.") // The model gave this reply in steer.
		if result.Reply == "" || isModelsReply {
			t.Errorf("/%s was not run as a command", name)
		}
		return
	}
	t.Logf("no command that only prints, among %q", slices.Compact(slices.Sorted(slices.Values(names))))
}
