package daemon

import (
	"cmp"
	"context"
	"net/http"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/config"
	"github.com/muster/muster/runtime/core"
)

// choiceHandlers list what a person can choose from while they write a goal or a message.
type choiceHandlers struct{ *daemon }

func (h choiceHandlers) register(mux *http.ServeMux) {
	api.GoalChoices.Serve(mux, h.goalChoices)
	api.TrackedFiles.Serve(mux, func(ctx context.Context, _ api.Caller, _ api.None) ([]string, error) {
		return h.repo.TrackedFiles(ctx)
	})
}

func (h choiceHandlers) goalChoices(ctx context.Context, caller api.Caller, _ api.None) (api.GoalOptions, error) {
	branches, err := h.repo.RecentBranches(ctx)
	options := api.GoalOptions{Workflows: config.BuiltinWorkflows(), Branches: branches}
	// Prepare reports a configuration that cannot be used.
	if cfg, unusable := config.Load(h.source(caller, core.Options{})); unusable == nil {
		workflow := cfg.Settings.Workflow
		options.Workflow = workflow.Name
		options.Provider = cfg.Settings.Profiles[cmp.Or(workflow.Planner, string(core.Developer))].Backend.Provider
		options.ChatProvider = cfg.Settings.Profiles[string(core.Developer)].Backend.Provider
	}
	return options, err
}
