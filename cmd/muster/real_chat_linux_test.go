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

func saying(words string, steps ...model.Step) model.Rule {
	return model.Rule{Match: regexp.MustCompile(words), Steps: steps}
}

// requestWith returns the body of the latest request for a reply that contains some text, or "".
func (r realHarness) requestWith(text string) string {
	for _, x := range slices.Backward(r.model.Exchanges()) {
		if x.Reply.Scripted && strings.Contains(x.Request.Body, text) {
			return x.Request.Body
		}
	}
	return ""
}

func factsOf[F core.Fact](r realHarness) (facts []F) {
	for _, e := range r.events() {
		if f, ok := e.Data.(F); ok {
			facts = append(facts, f)
		}
	}
	return facts
}

func TestEachRealAgentHoldsAConversation(t *testing.T) {
	for _, preset := range acp.Presets() {
		t.Run(preset.Name, func(t *testing.T) {
			r := newRealHarness(t, "provider: "+preset.Name+"\npermissions: {default: allow}\n", []string{preset.Name},
				saying("Describe the picture", model.Step{Text: "It is a square."}),
				saying("Write the note", model.Shell("echo noted > note.txt")),
				saying("Take your time", model.Shell("sh wait.sh")),
				saying("Mention zebras", model.Step{Text: "Zebras."}),
			)
			// This stands for a slow command. It is in a script because Qwen did not wait for a bare sleep.
			check(t, r.write("repo/wait.sh", "sleep 5\n"))
			r.run("sh", "-c", "git add . && git commit -qm Script")
			var picture bytes.Buffer
			check(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 32, 32))))
			check(t, r.write("shot.png", picture.String()))
			reply := r.muster("chat", "--attach", r.path("shot.png"), "Describe the picture.")
			if !bytes.Contains(reply, []byte("It is a square.")) {
				t.Errorf("the reply is %q", reply)
			}
			if !regexp.MustCompile(`image/(png|jpeg|webp)`).MatchString(r.requestWith("Describe the picture")) {
				t.Error("the image did not reach the model")
			}

			run := string(r.status().Trace)
			r.muster("daemon", "stop")
			r.muster("chat", "--run", run, "Write the note.")
			request := r.requestWith("Write the note")
			if !strings.Contains(request, "It is a square.") || strings.Contains(request, "The conversation so far") {
				t.Error("the session was not loaded after the restart")
			}
			if diff := r.run("muster", "diff"); !strings.Contains(diff, "+noted") {
				t.Errorf("the diff is %q", diff)
			}
			r.steer(t, run)
			r.slashCommand(t, run)
		})
	}
}

// steer sends a message during a turn. It must join that turn if the provider can be steered, and else be the next.
func (r realHarness) steer(t *testing.T, run string) {
	r.muster("chat", "--run", run, "--detach", "Take your time.")
	for deadline := time.Now().Add(2 * time.Minute); r.requestWith("Take your time") == ""; {
		if time.Now().After(deadline) {
			t.Fatal("the turn did not start")
		}
		time.Sleep(50 * time.Millisecond)
	}
	r.muster("chat", "--run", run, "Mention zebras.")
	steers := factsOf[core.AgentStarted](r)[0].Steers
	joined := slices.ContainsFunc(factsOf[core.SteeringEnded](r), func(f core.SteeringEnded) bool { return f.Taken })
	t.Logf("can be steered: %v", steers)
	if joined != steers || r.requestWith("Mention zebras") == "" {
		t.Errorf("the message joined the turn: %v; it reached the model: %v", joined, r.requestWith("Mention zebras") != "")
	}
}

// slashCommand runs one of the provider's commands that only prints something, if it offers one.
func (r realHarness) slashCommand(t *testing.T, run string) {
	var names []string
	for _, offered := range factsOf[core.CommandsOffered](r) {
		for _, command := range offered.Commands {
			names = append(names, command.Name)
		}
	}
	for _, name := range []string{"status", "context", "about", "session", "usage"} {
		if !slices.Contains(names, name) {
			continue
		}
		var result chatResult
		check(t, json.Unmarshal(r.muster("chat", "--run", run, "--json", "/"+name), &result))
		t.Logf("/%s gave %.60q", name, result.Reply)
		if result.Reply == "" || strings.HasPrefix(result.Reply, "Zebras.") {
			t.Errorf("/%s was not run as a command", name)
		}
		return
	}
	t.Logf("no command that only prints, among %q", slices.Compact(slices.Sorted(slices.Values(names))))
}
