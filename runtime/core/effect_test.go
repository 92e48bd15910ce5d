package core_test

import (
	"slices"
	"testing"

	"github.com/muster/muster/runtime/core"
)

func TestTheEnvironmentWithholdsARemoteAgentsTokenAndOmitsWorkspaceSettings(t *testing.T) {
	remote := core.Provider{A2A: "https://legal.invalid/", Env: map[string]string{"A2A_TOKEN": "${LEGAL}"}}
	environment := core.Settings{
		Providers: map[string]core.Provider{"legal": remote},
		Workspace: core.WorkspaceSettings{Teardown: "drop"},
	}.Environment()
	if !slices.Contains(environment.Withheld, "LEGAL") || environment.Teardown != "" {
		t.Errorf("got %+v, want LEGAL withheld and no teardown command", environment)
	}
}
