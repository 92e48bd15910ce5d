package inbox

import (
	"errors"
	"math/rand/v2"
	"testing"

	"github.com/muster/muster/runtime/config"
	"github.com/muster/muster/runtime/core"
)

func TestAPlanComesBackFromTheEditorAsItWent(t *testing.T) {
	pieces := []string{
		"true", "1.0", "null", "a: b # c", "two\nlines\n", " indented\nlines", "\n\nlate", "\ttab\nbed",
		"\u0085\u007f\u2028", "\r", "\x00", "\x1b[2J", "漢字", "- ", "   ",
	}
	random := rand.New(rand.NewPCG(1, 1))
	for range 300 {
		var text string
		for range 1 + random.IntN(4) {
			text += pieces[random.IntN(len(pieces))]
		}
		task := core.TaskSpec{ID: "a", Title: "A", Objective: text, Criteria: []string{text}}
		written, err := toYAML(core.Plan{Tasks: []core.TaskSpec{task}})
		plan, parseErr := config.ParsePlan("the plan", []byte(written))
		if err := errors.Join(err, parseErr); err != nil {
			t.Fatalf("%q: %v in\n%s", text, err, written)
		}
		if got := plan.Tasks[0]; got.Objective != text || got.Criteria[0] != text {
			t.Errorf("%q came back as %q and %q", text, got.Objective, got.Criteria[0])
		}
	}
}
