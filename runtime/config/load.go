// Package config reads and validates the files that people write: the configuration, plans and edits to a task. If a
// repository's muster.yaml runs commands or loosens a rule, it is refused until the person has trusted it.
//
// Every error about input is, or wraps, a [core.InvalidError].
package config

import (
	"encoding/json"
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/runtime/config/internal/form"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/policy"
)

// Source says where a configuration comes from.
type Source struct {
	Repo    string       // Repo is the top folder of the checkout.
	State   string       // State is this repository's state folder.
	Env     []string     // Env is the caller's environment. It gives the user's folders and the PATH.
	Options core.Options // Options are the command line's flags.
}

func (s Source) repoFile() string { return filepath.Join(s.Repo, "muster.yaml") }

// Config is a validated configuration.
type Config struct {
	Settings core.Settings
	// PR is not part of Settings, because it is read again for each pull request.
	PR    PullRequests
	Keys  map[string][]string // Keys maps an action of the UI to its keys.
	Files []string            // Files are the configuration files and templates that were read.

	// Untrusted is set if an agent of the workflow would read settings in the repository that await trust.
	// No run may start then.
	Untrusted *UntrustedError

	// placeholderProvider is the preset that was made the default only because none is installed.
	placeholderProvider string
}

var defaults = file{
	Permissions: permissions{Default: verdict(policy.Auto)},
	Limits: limits{
		Parallel:      4,
		MaxRejections: 2,
		Turns:         30,
		Stall:         duration(10 * time.Minute),
		Reminder:      duration(5 * time.Second),
		Ack:           duration(2 * time.Minute),
		Check:         duration(30 * time.Minute),
		Proof:         duration(time.Minute),
	},
}

// Load reads the configuration. The repository's file, or the one given with --config, overrides the user's file, and
// the flags override both. What [SaveAllowed] and [SaveSandbox] have saved is added.
//
// The error is an [*UntrustedError] if the repository's muster.yaml awaits trust. If only an agent's settings await
// trust, Load succeeds, and [Config.Untrusted] says whether that prevents a run.
func Load(src Source) (Config, error) {
	user, project, err := src.layers()
	if err != nil {
		return Config{}, err
	}
	if untrusted := src.untrustedProjectFile(user, project); untrusted != nil {
		return Config{}, src.withAgentSettings(untrusted)
	}
	savedPermissions, err := savedAllowed(src.State)
	if err != nil {
		return Config{}, err
	}
	fromFlags, err := flagLayer(src.Options)
	if err != nil {
		return Config{}, err
	}
	r := resolver{file: defaults, env: src.Env, options: src.Options}
	r.Project = filepath.Base(src.Repo)
	for _, l := range []layer{user, project, {file: savedPermissions}, {file: fromFlags}} {
		r.file = form.Overlay(r.file, l.file)
		r.recordFile(l.path)
	}
	savedAccess, err := savedSandbox(src.State)
	if err != nil {
		return Config{}, err
	}
	cfg, err := r.resolve()
	if err != nil {
		return Config{}, err
	}
	cfg.Settings.Sandbox = cfg.Settings.Sandbox.Plus(savedAccess)
	cfg.addAgentSettings(src)
	return cfg, nil
}

// layer is a configuration file that was read. The zero value stands for a file that does not exist.
type layer struct {
	file
	path, text string
}

// layers reads the user's file, and the repository's file or the one given with --config.
func (s Source) layers() (user, project layer, err error) {
	if dir := Dir(s.Env); dir != "" {
		user, err = readLayer(filepath.Join(dir, "config.yaml"), fileOptional)
		if err != nil {
			return user, project, err
		}
	}
	switch {
	case s.Options.Config != "":
		project, err = readLayer(s.Options.Config, fileRequired)
	case s.Repo != "":
		project, err = readLayer(s.repoFile(), fileOptional)
	}
	return user, project, err
}

// These are the values of readLayer's argument required.
const (
	fileRequired = true
	fileOptional = false
)

// readLayer reads a configuration file. It returns the zero layer for an optional file that does not exist.
func readLayer(name string, required bool) (layer, error) {
	text, err := readFile(name)
	if errors.Is(err, fs.ErrNotExist) && !required {
		return layer{}, checkMisnamed(name)
	} else if err != nil {
		return layer{}, core.Invalidf("cannot read the configuration file %s: %v", name, err)
	}
	l := layer{path: name, text: text}
	err = parse(name, text, &l.file)
	return l, err
}

// checkMisnamed refuses a .yml file that is there in place of the missing .yaml file called name. Ignoring it in
// silence would also ignore its deny rules.
func checkMisnamed(name string) error {
	other := strings.TrimSuffix(name, ".yaml") + ".yml"
	if _, err := os.Stat(other); err == nil {
		return core.Invalidf("%s is not read: rename it to %s", other, filepath.Base(name))
	}
	return nil
}

// parse decodes YAML or JSON text. name is the file that errors cite.
func parse[T any](name, text string, into *T) error {
	root, err := form.Parse(name, text)
	if err != nil {
		return err
	}
	return form.Decode(root, into)
}

// flagLayer expresses the command line's flags as a configuration file, so that they merge like any other layer.
func flagLayer(o core.Options) (f file, err error) {
	if o.Provider != "" {
		f.Provider = newRef(form.Pos{File: "--provider"}, o.Provider)
	}
	if o.Workflow != "" {
		f.Workflow.name = newRef(form.Pos{File: "--workflow"}, o.Workflow)
	}
	if o.Permissions != "" {
		flag := &form.Node{Pos: form.Pos{File: "--permissions"}, Kind: form.Scalar, Text: string(o.Permissions)}
		err = form.Decode(flag, &f.Permissions.Default)
	}
	if o.BudgetUSD != 0 {
		f.Limits.BudgetUSD = &o.BudgetUSD
	}
	f.Limits.Parallel = o.Parallel
	switch {
	case o.Parallel < 0:
		err = core.Invalidf("--parallel: expected at least 1, found %d", o.Parallel)
	case o.BudgetUSD < 0 || math.IsNaN(o.BudgetUSD) || math.IsInf(o.BudgetUSD, 0):
		err = core.Invalidf("--budget: expected dollars above zero, found %v", o.BudgetUSD)
	}
	return f, err
}

// resolver builds a Config from the merged files. It looks up every reference, such as the tier that an agent names.
type resolver struct {
	file    // file holds the keys of all the layers, merged.
	env     []string
	config  Config // config is the result so far.
	options core.Options
}

// recordFile adds a file to the list of those that were read.
func (r *resolver) recordFile(name string) {
	if name != "" && !slices.Contains(r.config.Files, name) {
		r.config.Files = append(r.config.Files, name)
	}
}

func (r *resolver) resolve() (Config, error) {
	r.config.Settings = r.plainSettings()
	r.config.Keys = withStringKeys(r.Keys)
	r.config.PR = r.PR.resolve()
	// The order matters: a stage uses what the earlier ones have put in r.config.
	stages := []func() error{
		r.resolveProviders,
		r.resolveFallbacks,
		r.checkTiers,
		r.resolveProfiles,
		r.applyModelFlags,
		r.resolveWorkflow,
		r.resolveCluster,
		r.checkRemoteRoles,
		r.checkBudget,
		r.validateChecks,
	}
	for _, stage := range stages {
		if err := stage(); err != nil {
			return Config{}, err
		}
	}
	return r.config, nil
}

// plainSettings returns the settings that refer to no other key.
func (f *file) plainSettings() core.Settings {
	return core.Settings{
		Project:   f.Project,
		Context:   f.Context,
		Checks:    commands(f.Checks),
		NoHooks:   orZero(f.Hooks).off,
		Protected: distinct(f.Protected),
		Workspace: core.WorkspaceSettings{
			Copy:     toStrings(f.Workspace.Copy),
			Install:  string(orZero(f.Workspace.Install)),
			Setup:    string(orZero(f.Workspace.Setup)),
			Teardown: string(orZero(f.Workspace.Teardown)),
		},
		Permissions: core.Permissions{
			Default: policy.Verdict(f.Permissions.Default),
			Allow:   distinct(f.Permissions.Allow),
			Deny:    distinct(f.Permissions.Deny),
		},
		Limits: core.Limits{
			Parallel:      f.Limits.Parallel,
			MaxRejections: f.Limits.MaxRejections,
			Turns:         f.Limits.Turns,
			Stall:         time.Duration(f.Limits.Stall),
			Reminder:      time.Duration(f.Limits.Reminder),
			Ack:           time.Duration(f.Limits.Ack),
			Check:         time.Duration(f.Limits.Check),
			Proof:         time.Duration(f.Limits.Proof),
			BudgetUSD:     orZero(f.Limits.BudgetUSD),
			BudgetTokens:  orZero(f.Limits.BudgetTokens),
		},
		Machine:    core.MachineLimits(f.Machine),
		Notify:     string(orZero(f.Notify.Command)),
		Proof:      !orZero(f.Proof).off,
		Unconfined: f.Sandbox.isOff(),
		Sandbox:    f.Sandbox.resolve(),
	}
}

// maxChecks bounds the time that it takes to compare every check with every deny rule.
const maxChecks = 100

// validateChecks refuses too many checks, and any check that a deny rule forbids.
func (r *resolver) validateChecks() error {
	if len(r.Checks) > maxChecks {
		return r.Checks[maxChecks].Errorf("at most %d checks can be configured: put them in a script", maxChecks)
	}
	for _, c := range r.Checks {
		if rule, denied := policy.Denied(r.config.Settings.Permissions.Deny, c.command); denied {
			return c.Errorf(
				"the check %s is forbidden by %q in permissions.deny: change one of them",
				form.Quote(c.command),
				rule,
			)
		}
	}
	return nil
}

// Schema returns the JSON Schema of a configuration file.
func Schema() []byte {
	schema, err := json.MarshalIndent(form.Document[file]("muster.yaml"), "", "  ")
	if err != nil {
		panic(err) // The schema depends on no input, so this is a bug.
	}
	return append(schema, '\n')
}
