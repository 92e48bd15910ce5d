package daemon

import (
	"context"
	"errors"
	"net/http"
	"path/filepath"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/config"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/sandbox"
)

// readinessHandlers say whether a run could start, and record what the user trusts.
type readinessHandlers struct{ *daemon }

func (h readinessHandlers) register(mux *http.ServeMux) {
	api.CheckReadiness.Serve(mux, h.checkReadiness)
	api.Trust.Serve(mux, h.trust)
}

// configSource says where the configuration for a caller's request is read from.
func (d *daemon) configSource(caller api.Caller, options core.Options) config.Source {
	if caller.Config != "" {
		options.Config = caller.Config
	}
	return config.Source{Repo: d.paths.Repo, State: d.paths.State, Env: caller.Env, Options: options}
}

// configure reads the configuration files afresh, and fills in the settings of a new run. It returns an error if the
// run could not start with them.
func (d *daemon) configure(caller api.Caller, run *core.RunStarted) error {
	source := d.configSource(caller, run.Options)
	cfg, err := config.Load(source)
	if err != nil {
		return err
	}
	if cfg.Untrusted != nil {
		return cfg.Untrusted
	}
	run.Options, run.Settings = source.Options, cfg.Settings
	run.Confinement, err = sandboxMechanism(cfg.Settings)
	providersErr := cfg.CheckProviders(caller.Env)
	clusterErr := config.CheckClusterCredentials(cfg.Settings.Cluster)
	return errors.Join(err, providersErr, clusterErr)
}

// sandboxMechanism returns the name of the sandbox mechanism that a run with these settings gets on this machine.
func sandboxMechanism(s core.Settings) (string, error) {
	support, err := sandbox.Probe(s.Unconfined)
	return support.Mechanism, err
}

// checkReadiness says whether a run could start now. What prevents that is part of the reply, and is never an error.
func (h readinessHandlers) checkReadiness(_ context.Context, caller api.Caller, _ api.None) (api.Readiness, error) {
	ready := api.Readiness{Project: filepath.Base(h.paths.Repo)}
	cfg, err := config.Load(h.configSource(caller, core.Options{}))
	if err == nil {
		ready.Project, ready.Keys = cfg.Settings.Project, cfg.Keys
		err = cfg.CheckProviders(caller.Env)
	}
	// Load has returned an UntrustedError if muster.yaml needs trust. If only agents' settings do, it has set this field.
	if cfg.Untrusted != nil {
		err = cfg.Untrusted
	}
	if untrusted, ok := errors.AsType[*config.UntrustedError](err); ok {
		ready.Untrusted = &api.UntrustedConfig{Path: untrusted.Path, Text: untrusted.Text, Digest: untrusted.Digest}
	}
	mechanism, sandboxErr := sandboxMechanism(cfg.Settings)
	ready.Confinement = mechanism
	err = errors.Join(err, sandboxErr)
	if err != nil {
		ready.Problem = err.Error()
	}
	ready.Providers = describeProviders(cfg.Settings.Providers, caller.Env)
	return ready, nil
}

func (h readinessHandlers) trust(_ context.Context, caller api.Caller, file api.UntrustedConfig) (api.None, error) {
	return api.None{}, config.Trust(h.configSource(caller, core.Options{}), file.Digest)
}

// checkProviders refuses to continue a stopped run if the caller's environment lacks the agents' programs.
func (d *daemon) checkProviders(trace core.TraceID, caller api.Caller) error {
	return d.engine.View(trace, func(r *core.Run) error {
		if !r.Stopped() {
			return nil
		}
		return config.Config{Settings: r.SettingsInForce()}.CheckProviders(caller.Env)
	})
}
