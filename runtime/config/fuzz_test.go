package config

import (
	"errors"
	"testing"

	"github.com/muster/muster/runtime/core"
)

// FuzzInput checks that any text is either accepted, or refused as invalid input.
func FuzzInput(f *testing.F) {
	for _, seed := range []string{plainConfig, twoTiers, steps("agent: planner", "agent: exec_code, next: 3", "agent: gate, on_fail: goto 1"),
		"providers: {a: {command: a 'b' \"c\"}}\nx-a: &a {b: ! c}", `[{"id": 1, "title": "t"}]`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		r := resolver{}
		configErr := parse("c", text, &r.file)
		if configErr == nil {
			_, configErr = r.resolve()
		}
		_, planErr := ParsePlan("p", []byte(text))
		_, editErr := ParseAmendment(text)
		for _, err := range []error{configErr, planErr, editErr} {
			if _, ok := errors.AsType[core.InvalidError](err); err != nil && !ok {
				t.Errorf("%T: %v", err, err)
			}
		}
	})
}
