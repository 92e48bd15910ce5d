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

// goalChoices returns the built-in workflows, the recent branches, and the defaults from the configuration.
func (h choiceHandlers) goalChoices(ctx context.Context, caller api.Caller, _ api.None) (api.GoalOptions, error) {
	branches, err := h.repo.RecentBranches(ctx)
	options := api.GoalOptions{Workflows: config.BuiltinWorkflows(), Branches: branches}
	// An error in the configuration is ignored here, because the endpoint api.CheckReadiness reports it.
	if cfg, loadErr := config.Load(h.configSource(caller, core.Options{})); loadErr == nil {
		workflow, profiles := cfg.Settings.Workflow, cfg.Settings.Profiles
		developer := string(core.Developer)
		firstAgent := cmp.Or(workflow.Planner, developer) // Without a planner, the goal goes to the developer.
		options.Workflow = workflow.Name
		options.Provider = profiles[firstAgent].Backend.Provider
		options.ChatProvider = profiles[developer].Backend.Provider
	}
	return options, err
}
