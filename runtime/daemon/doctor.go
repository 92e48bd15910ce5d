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
	"github.com/muster/muster/runtime/workspace"
)

// doctorHandlers start each provider to find out whether it works.
type doctorHandlers struct{ *daemon }

func (h doctorHandlers) register(mux *http.ServeMux) {
	api.Doctor.Serve(mux, h.doctor)
}

// probesAtOnce is how many providers are started at the same time.
const probesAtOnce = 3

func (h doctorHandlers) doctor(ctx context.Context, caller api.Caller, _ api.None) (api.Diagnosis, error) {
	source := h.configSource(caller, core.Options{})
	cfg, err := config.Load(source)
	if err != nil {
		return api.Diagnosis{}, err
	}
	start, err := h.startAtHead(ctx)
	if err != nil {
		return api.Diagnosis{}, err
	}
	var report api.Diagnosis
	report.Confinement, err = sandboxMechanism(cfg.Settings)
	report.SandboxAdvice = sandbox.Advice(cfg.Settings.Unconfined)
	err = cmp.Or(err, cfg.CheckProviders(caller.Env))
	if cfg.Untrusted != nil {
		err = cmp.Or[error](err, cfg.Untrusted)
	}
	if err != nil {
		report.Problem = err.Error()
	}
	names := slices.Sorted(maps.Keys(cfg.Settings.Providers))
	report.Providers = make([]api.ProviderDiagnosis, len(names))
	var probes errgroup.Group
	probes.SetLimit(probesAtOnce)
	for i, name := range names {
		probes.Go(func() error {
			report.Providers[i] = h.diagnose(ctx, caller.Env, cfg.Settings, name, report.Confinement, start.Commit)
			return nil
		})
	}
	_ = probes.Wait() // Each failure is recorded in its diagnosis.
	usedAndBroken := func(p api.ProviderDiagnosis) bool { return p.Used && p.Problem != "" }
	report.Healthy = report.Problem == "" && !slices.ContainsFunc(report.Providers, usedAndBroken)
	return report, nil
}

// startAtHead returns where a run without --base and --dirty would start.
func (d *daemon) startAtHead(ctx context.Context) (workspace.Start, error) {
	const withUncommitted = false
	return d.repo.Start(ctx, "HEAD", withUncommitted)
}

// diagnose starts the named provider as an executor, if it is installed, in a workspace that holds commit. If the
// workflow uses the provider, it gets the backend and the temperature of the first agent that does. mechanism names the
// sandbox's mechanism.
func (h doctorHandlers) diagnose(
	ctx context.Context,
	env []string,
	settings core.Settings,
	name, mechanism string,
	commit core.Commit,
) api.ProviderDiagnosis {
	provider := settings.Providers[name]
	preset, _ := acp.Lookup(provider.Preset)
	diagnosis := api.ProviderDiagnosis{
		Provider: describeProvider(name, provider, env),
		Unasked:  cmp.Or(preset.Unasked, "Unknown: muster's rules bind only what it chooses to ask about."),
		Confined: mechanism != proc.Unconfined,
	}
	spec := core.Process{Agent: "doctor", Role: core.Executor, Provider: provider}
	if profile, backend := firstUseOf(name, settings); backend != nil {
		diagnosis.Used = true
		spec.Backend, spec.Temperature = *backend, profile.Temperature
	}
	if !diagnosis.Installed {
		return diagnosis
	}
	probed := h.worker.Probe(ctx, env, settings.Environment(), spec, commit)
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

// firstUseOf returns the first of the workflow's agents that runs on a provider, and the backend with which it does. An
// agent's usual backend comes before its escalated one. The backend is nil if no agent uses the provider.
func firstUseOf(provider string, settings core.Settings) (core.Profile, *core.Backend) {
	for _, agent := range settings.Workflow.Agents() {
		profile := settings.Profiles[agent]
		for _, backend := range []*core.Backend{&profile.Backend, profile.Escalated} {
			if backend != nil && backend.Provider == provider {
				return profile, backend
			}
		}
	}
	return core.Profile{}, nil
}
