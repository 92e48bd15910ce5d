package config

import "github.com/muster/muster/runtime/core"

// alternateTesterName is the name of the built-in tester if the user has an agent named "tester" with another role.
const alternateTesterName = "test_writer"

// extraTesterNames returns alternateTesterName if the user has given the agent "tester" another role, or else nil.
func (r *resolver) extraTesterNames() []string {
	role := r.Agents[agentName(core.Tester)].Role
	if role.isSet() && core.CanonicalName(role.text) != string(core.Tester) {
		return []string{alternateTesterName}
	}
	return nil
}

// builtinTester returns the name of the agent that the workflow `strict` uses as its tester.
func builtinTester(profiles map[string]core.Profile) (string, error) {
	for _, key := range []string{string(core.Tester), alternateTesterName} {
		if profiles[key].Role == core.Tester {
			return key, nil
		}
	}
	return "", core.Invalidf("the workflow strict needs a tester, but your agents %q and %q have other roles: rename one",
		core.Tester, alternateTesterName)
}
