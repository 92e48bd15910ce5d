package daemon

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/muster/muster/acp"
	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/config"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/proc"
	"github.com/muster/muster/runtime/sandbox"
)

// doctorHandlers start each provider to find out whether it works.
type doctorHandlers struct{ *daemon }

func (h doctorHandlers) register(mux *http.ServeMux) {
	api.Doctor.Serve(mux, h.doctor)
}

const probesAtOnce = 3

func (h doctorHandlers) doctor(ctx context.Context, caller api.Caller, _ api.None) (api.Diagnosis, error) {
	source := h.configSource(caller, core.Options{})
	cfg, err := config.Load(source)
	if err != nil {
		return api.Diagnosis{}, err
	}
	start, err := h.repo.Start(ctx, "", false)
	if err != nil {
		return api.Diagnosis{}, err
	}
	var found api.Diagnosis
	found.Confinement, err = confinement(cfg.Settings)
	found.SandboxAdvice = sandbox.Advice(cfg.Settings.Unconfined)
	err = cmp.Or(err, cfg.CheckProviders(caller.Env))
	if cfg.Untrusted != nil {
		err = cmp.Or[error](err, cfg.Untrusted)
	}
	if err != nil {
		found.Problem = err.Error()
	}
	names := slices.Sorted(maps.Keys(cfg.Settings.Providers))
	found.Providers = make([]api.ProviderDiagnosis, len(names))
	var probes errgroup.Group
	probes.SetLimit(probesAtOnce)
	for i, name := range names {
		probes.Go(func() error {
			found.Providers[i] = h.diagnose(ctx, caller.Env, cfg.Settings, name, found.Confinement, start.Commit)
			return nil
		})
	}
	_ = probes.Wait() // Each failure is recorded in its diagnosis.
	found.Healthy = found.Problem == "" &&
		!slices.ContainsFunc(found.Providers, func(p api.ProviderDiagnosis) bool { return p.Used && p.Problem != "" })
	return found, nil
}

// diagnose starts a provider with the settings of the first agent that uses it. An unused provider starts as an
// executor.
func (h doctorHandlers) diagnose(
	ctx context.Context,
	env []string,
	settings core.Settings,
	name, mechanism string,
	at core.Commit,
) api.ProviderDiagnosis {
	provider := settings.Providers[name]
	preset, _ := acp.Lookup(provider.Preset)
	diagnosis := api.ProviderDiagnosis{
		Provider: describeProvider(name, provider, env),
		Unasked:  cmp.Or(preset.Unasked, "Unknown: muster's rules bind only what it chooses to ask about."),
		Confined: mechanism != proc.Unconfined,
	}
	spec := core.Process{Agent: "doctor", Role: core.Executor, Provider: provider}
	// Each match overwrites the one before, so the first agent wins, and its usual backend wins over its escalated one.
	for _, agent := range slices.Backward(settings.Workflow.Agents()) {
		profile := settings.Profiles[agent]
		for _, backend := range []*core.Backend{profile.Escalated, &profile.Backend} {
			if backend != nil && backend.Provider == name {
				diagnosis.Used, spec.Backend, spec.Temperature = true, *backend, profile.Temperature
			}
		}
	}
	if !diagnosis.Installed {
		return diagnosis
	}
	probed := h.worker.Probe(ctx, env, settings.Environment(), spec, at)
	diagnosis.Agent, diagnosis.Version = probed.Agent.Name, probed.Agent.Version
	diagnosis.LoggedIn, diagnosis.Tools, diagnosis.Notices = probed.LoggedIn, probed.Tools, probed.Notices
	if probed.Err != nil {
		diagnosis.Problem = probed.Err.Error()
	} else if !diagnosis.Tools {
		diagnosis.Notices = append(
			diagnosis.Notices,
			"It did not list muster's tools when its session opened. Without them it can finish no task.",
		)
	}
	return diagnosis
}
