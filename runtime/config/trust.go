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
	project       *UntrustedError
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

// Pending returns the files that await trust, or nil if none does.
func Pending(src Source) (*UntrustedError, error) {
	user, project, err := src.layers()
	if err != nil {
		return nil, err
	}
	return src.withAgentSettings(src.untrustedProjectFile(user, project)), nil
}

// withAgentSettings adds the agents' untrusted settings to muster.yaml, so that the person is asked only once.
func (s Source) withAgentSettings(project *UntrustedError) *UntrustedError {
	return combineUntrusted(project, s.agentSettings().untrusted)
}

// Trust accepts the files that await trust, if they are still what the person read.
func Trust(src Source, digest string) error {
	pending, err := Pending(src)
	if err != nil || pending == nil {
		return err
	}
	if pending.Digest != digest {
		return core.Invalidf("%s has changed since it was shown: read it again, then run `muster trust`",
			text.Clean(pending.Path))
	}
	for _, file := range pending.agentSettings {
		err = errors.Join(err, createMark(filepath.Join(src.agentTrustDir(), file.Digest())))
	}
	project := pending // Without agents' settings, pending describes muster.yaml alone.
	if pending.agentSettings != nil {
		project = pending.project
	}
	if project != nil {
		err = errors.Join(err, createMark(src.trustMark(project.Digest)))
	}
	return err
}

func digestOf(content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(content))) }

// trustMark returns the file whose presence says that a version of muster.yaml is trusted. Marks are never removed,
// so that switching back to another branch asks nothing.
func (s Source) trustMark(digest string) string { return filepath.Join(s.State, "trusted", digest) }

// createMark creates an empty file whose presence says that something is trusted.
func createMark(name string) error { return appendTo(name, "") }

// untrustedProjectFile returns muster.yaml if it awaits trust, or else nil.
func (s Source) untrustedProjectFile(user, project layer) *UntrustedError {
	if s.Options.Config != "" {
		return nil // The person has named the file themselves.
	}
	if !project.runsCommands() && !project.loosens(user.file) && !s.readsOutside(project.file) {
		return nil
	}
	digest := digestOf(project.text)
	// Without a state folder the mark's path is relative, and a repository could supply it.
	if _, err := os.Stat(s.trustMark(digest)); err == nil && s.State != "" {
		return nil
	}
	return &UntrustedError{Path: project.path, Text: project.text, Digest: digest}
}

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
	return f.Checks != nil || cmp.Or(f.Workspace.Install, f.Workspace.Setup, f.Workspace.Teardown, f.Notify.Command) != nil
}

// loosens reports whether the repository's file allows more than the user's own configuration does.
func (f *file) loosens(user file) bool {
	for key, p := range f.Providers {
		// Changing the preset loosens the rules, because the preset is what makes the user's own command ask before it acts.
		if p.Preset.set() && user.Providers[key].Command.words != nil {
			return true
		}
	}
	if f.PR.needsTrust(user.PR) {
		return true
	}
	laxness := func(v verdict) int {
		return slices.Index([]policy.Verdict{policy.Deny, policy.Ask, policy.Auto, policy.Allow}, policy.Verdict(v))
	}
	return raises(f.Limits.BudgetUSD, user.Limits.BudgetUSD) || raises(f.Limits.BudgetTokens, user.Limits.BudgetTokens) ||
		laxness(f.Permissions.Default) > laxness(cmp.Or(user.Permissions.Default, defaults.Permissions.Default)) ||
		f.Machine.mayRaise(user.Machine) ||
		len(f.Permissions.Allow) > 0 || len(f.Workspace.Copy) > 0 ||
		orZero(f.Hooks).off || f.Sandbox.loosens() || f.Cluster != cluster{}
}

// raises reports whether the repository's budget is higher than the user's own. A budget of zero is unlimited.
func raises[T int64 | float64](budget, userBudget *T) bool {
	return budget != nil && orZero(userBudget) > 0 && (*budget == 0 || *budget > *userBudget)
}

// readsOutside reports whether a template would show a model anything but the repository's own Markdown, such as a file
// outside the repository, .env or .git/config.
func (s Source) readsOutside(f file) bool {
	for _, a := range f.Agents {
		if a.Template.text == "" {
			continue
		}
		rel, err := filepath.Rel(followLinks(s.Repo), followLinks(a.Template.resolve(s.Env)))
		if err != nil || !filepath.IsLocal(rel) || !strings.EqualFold(filepath.Ext(rel), ".md") {
			return true
		}
	}
	return false
}

// followLinks resolves as much of a path as exists.
func followLinks(name string) string {
	if target, err := filepath.EvalSymlinks(name); err == nil {
		return target
	}
	// The system cannot open a path that is longer than this, so there is no need to try its folders.
	if dir := filepath.Dir(name); dir != name && len(name) <= 4096 {
		return filepath.Join(followLinks(dir), filepath.Base(name))
	}
	return name
}

func allowedFile(state string) string { return filepath.Join(state, "allowed.yaml") }

// SaveAllowed keeps patterns that [Load] will add to permissions.allow in this repository.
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

// savedAllowed returns the patterns that SaveAllowed has kept, as a layer of the configuration.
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
