package config

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/muster/muster/acp"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/policy"
	"github.com/muster/muster/runtime/text"
)

// UntrustedError describes files of the repository that run commands or loosen a rule, and whose present content
// the person has not accepted. They are muster.yaml and the agents' own settings.
type UntrustedError struct {
	Path string // If there are several files, commas separate their paths.
	// Text is the content to show. If it includes an agent's settings, a line with its path comes before each file.
	Text string
	// Digest is the hash of Text. [Trust] takes it, to accept exactly what the person read.
	Digest string

	// project describes muster.yaml, if that is one of several untrusted files.
	project *UntrustedError
	// agentSettings are the agents' untrusted files. It is nil if the error is about muster.yaml alone.
	agentSettings []acp.SettingsFile
}

func (e *UntrustedError) Error() string { return e.Unwrap().Error() }

// Unwrap returns a [core.InvalidError], so that callers treat untrusted settings as invalid input.
func (e *UntrustedError) Unwrap() error {
	if e.agentSettings != nil {
		return core.Invalidf("this repository has settings that start programs or loosen permissions, and you have "+
			"not accepted them as they are now: read %s, then run `muster trust`", text.Clean(e.Path))
	}
	return core.Invalidf("%s names commands or loosens permissions, and you have not accepted it as it is now: "+
		"read the file, then run `muster trust`", e.Path)
}

// PendingTrust returns the files that await trust, or nil if none does.
func PendingTrust(src Source) (*UntrustedError, error) {
	user, project, err := src.layers()
	if err != nil {
		return nil, err
	}
	return src.withAgentSettings(src.untrustedProjectFile(user, project)), nil
}

// withAgentSettings combines the error about muster.yaml, which may be nil, with the agents' untrusted settings, so
// that the person is asked only once.
func (s Source) withAgentSettings(project *UntrustedError) *UntrustedError {
	return combineUntrusted(project, s.findAgentSettings().untrusted)
}

// Trust accepts the files that await trust, if they are still what the person read. digest is the
// [UntrustedError.Digest] of what they were shown.
func Trust(src Source, digest string) error {
	pending, err := PendingTrust(src)
	if err != nil || pending == nil {
		return err
	}
	if pending.Digest != digest {
		return core.Invalidf("%s has changed since it was shown: read it again, then run `muster trust`",
			text.Clean(pending.Path))
	}
	for _, file := range pending.agentSettings {
		err = errors.Join(err, createTrustMarker(filepath.Join(src.agentTrustDir(), file.Digest())))
	}
	project := pending // Without agents' settings, pending describes muster.yaml alone.
	if pending.agentSettings != nil {
		project = pending.project
	}
	if project != nil {
		err = errors.Join(err, createTrustMarker(src.trustMarkerPath(project.Digest)))
	}
	return err
}

func digestOf(content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(content))) }

// trustMarkerPath returns the file whose presence says that a version of muster.yaml is trusted. Markers are never
// removed, so that switching back to another branch asks nothing.
func (s Source) trustMarkerPath(digest string) string {
	return filepath.Join(s.State, "trusted", digest)
}

// createTrustMarker creates an empty file whose presence says that something is trusted.
func createTrustMarker(name string) error { return appendTo(name, "") }

// untrustedProjectFile returns muster.yaml if it awaits trust, or else nil.
func (s Source) untrustedProjectFile(user, project layer) *UntrustedError {
	if s.Options.Config != "" {
		return nil // The person has named the file themselves.
	}
	needsTrust := project.runsCommands() || project.loosens(user.file) || s.hasUnsafeTemplate(project.file)
	if !needsTrust {
		return nil
	}
	digest := digestOf(project.text)
	// Without a state folder the marker's path is relative, and a repository could supply it.
	if _, err := os.Stat(s.trustMarkerPath(digest)); err == nil && s.State != "" {
		return nil
	}
	return &UntrustedError{Path: project.path, Text: project.text, Digest: digest}
}

// runsCommands reports whether the file names a program or a remote agent to run, or changes how one is started. An
// empty list of checks or an empty script counts too, because it turns off what the user's own file sets.
func (f *file) runsCommands() bool {
	for _, p := range f.Providers {
		if p.Command.words != nil || len(p.Env) > 0 || len(p.LoginFiles) > 0 || p.A2A != "" {
			return true
		}
	}
	for _, a := range f.Agents {
		if len(a.MCPServers) > 0 || len(a.Tools) > 0 {
			return true
		}
	}
	hasWorkspaceScript := f.Workspace.Install != nil || f.Workspace.Setup != nil || f.Workspace.Teardown != nil
	return f.Checks != nil || hasWorkspaceScript || f.Notify.Command != nil
}

// loosens reports whether the repository's file could allow more than the user's own configuration does. Some keys,
// such as permissions.allow, count even if the user's file has the same value.
func (f *file) loosens(user file) bool {
	for key, p := range f.Providers {
		// The preset is what makes the user's own command ask before it acts, so changing the preset loosens the rules.
		if p.Preset.isSet() && user.Providers[key].Command.words != nil {
			return true
		}
	}
	userDefault := cmp.Or(user.Permissions.Default, defaults.Permissions.Default)
	switch {
	case f.PR.needsTrust(user.PR),
		raisesBudget(f.Limits.BudgetUSD, user.Limits.BudgetUSD),
		raisesBudget(f.Limits.BudgetTokens, user.Limits.BudgetTokens),
		f.Machine.mayRaise(user.Machine),
		f.Permissions.Default.allowsMoreThan(userDefault),
		len(f.Permissions.Allow) > 0,
		len(f.Workspace.Copy) > 0, // The files that are copied are untracked, and may hold secrets.
		orZero(f.Hooks).off,
		f.Sandbox.loosens(),
		f.Cluster != cluster{}:
		return true
	}
	return false
}

// allowsMoreThan reports whether v is the more permissive verdict. A verdict that is not set allows the least.
func (v verdict) allowsMoreThan(other verdict) bool {
	strictestFirst := []policy.Verdict{policy.Deny, policy.Ask, policy.Auto, policy.Allow}
	return slices.Index(strictestFirst, policy.Verdict(v)) > slices.Index(strictestFirst, policy.Verdict(other))
}

// raisesBudget reports whether the repository's budget is higher than the user's own. A nil budget is not set, and a
// budget of zero is unlimited.
func raisesBudget[T int64 | float64](budget, userBudget *T) bool {
	if budget == nil || orZero(userBudget) <= 0 {
		return false
	}
	return *budget == 0 || *budget > *userBudget
}

// hasUnsafeTemplate reports whether an agent's template is anything but a Markdown file in the repository. A template
// is shown to a model, so it could reveal .env, .git/config or a file outside the repository.
func (s Source) hasUnsafeTemplate(f file) bool {
	for _, a := range f.Agents {
		if a.Template.text == "" {
			continue
		}
		template := followLinks(a.Template.resolve(s.Env))
		rel, err := filepath.Rel(followLinks(s.Repo), template)
		if err != nil || !filepath.IsLocal(rel) || !strings.EqualFold(filepath.Ext(rel), ".md") {
			return true
		}
	}
	return false
}

// followLinks resolves the symbolic links in as much of a path as exists.
func followLinks(name string) string {
	if target, err := filepath.EvalSymlinks(name); err == nil {
		return target
	}
	// The system cannot open a path that is longer than this, so there is no need to try its folders.
	const maxPath = 4096
	if dir := filepath.Dir(name); dir != name && len(name) <= maxPath {
		return filepath.Join(followLinks(dir), filepath.Base(name))
	}
	return name
}

func allowedFile(state string) string { return filepath.Join(state, "allowed.yaml") }

// SaveAllowed saves patterns that [Load] will add to permissions.allow in this repository. state is the repository's
// state folder.
func SaveAllowed(state string, patterns []string) error {
	// The text starts with a line break, in case an editor saved the file without one at the end.
	var lines strings.Builder
	lines.WriteString("\n")
	for _, p := range patterns {
		if err := policy.ValidPattern(p); err != nil {
			return core.Invalidf("%v", err)
		}
		fmt.Fprintf(&lines, "- %q\n", p)
	}
	return appendTo(allowedFile(state), lines.String())
}

// savedAllowed returns the patterns that SaveAllowed has saved, as a layer of the configuration.
func savedAllowed(state string) (f file, err error) {
	if state == "" {
		return f, nil
	}
	text, err := readFile(allowedFile(state))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return f, core.Invalidf("cannot read the saved permissions in %s: %v", allowedFile(state), err)
	}
	// The patterns are parsed as plain strings, so that every pattern that SaveAllowed accepted can be loaded.
	var saved []string
	err = parse(allowedFile(state), text, &saved)
	for _, p := range saved {
		f.Permissions.Allow = append(f.Permissions.Allow, pattern(p))
	}
	return f, err
}

// appendTo appends text to a file in a single write, so that two callers cannot lose each other's lines.
func appendTo(name, text string) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	f, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = f.WriteString(text)
	return errors.Join(err, f.Sync(), f.Close())
}
