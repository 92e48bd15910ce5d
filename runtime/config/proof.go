package config

import (
	"github.com/google/jsonschema-go/jsonschema"

	"github.com/muster/muster/runtime/config/internal/form"
	"github.com/muster/muster/runtime/core"
)

// proof is the key that turns the experiments on or off.
type proof struct{ off bool }

func (p *proof) Read(n *form.Node) error {
	on, err := n.Bool()
	if err != nil {
		return n.Want("on or off")
	}
	p.off = !on
	return nil
}

func (*proof) Schema() *jsonschema.Schema {
	return &jsonschema.Schema{Enum: []any{"on", "off", true, false}}
}

// otherTester is the name of the built-in tester if the user has an agent named "tester" with another role.
const otherTester = "test_writer"

// otherTesterNames returns the name otherTester if it is needed, and otherwise nothing.
func (r *resolver) otherTesterNames() []string {
	given := r.Agents[agentName(core.Tester)].Role
	if given.set() && core.CanonicalName(given.text) != string(core.Tester) {
		return []string{otherTester}
	}
	return nil
}

// builtinTester returns the name of the tester of the workflow strict.
func builtinTester(profiles map[string]core.Profile) (string, error) {
	for _, key := range []string{string(core.Tester), otherTester} {
		if profiles[key].Role == core.Tester {
			return key, nil
		}
	}
	return "", core.Invalidf("the workflow strict needs a tester, but your agents %q and %q have other roles: rename one",
		core.Tester, otherTester)
}
