package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/runtime/core"
)

var (
	// ErrUnreachable means that a remote could not be reached, for a reason that is temporary.
	ErrUnreachable = errors.New("the remote cannot be reached")
	// ErrRemoteMoved means that a push was refused because the remote branch has commits that the push lacks.
	ErrRemoteMoved = errors.New("someone else has pushed to the branch")
)

// remoteTimeout bounds one git command that talks to a remote.
const remoteTimeout = 10 * time.Minute

// Remote is one of the repository's git remotes.
type Remote struct {
	repo *Repo
	name string
	git  git
}

// RemoteAccess is how git signs in to a remote.
type RemoteAccess struct {
	// Env is the person's environment. Only the variables for SSH, TLS and proxies are used.
	Env []string
	// If Token is set, git uses it for the server at Origin, such as https://github.com, in place of the person's
	// credential helpers.
	Token, Origin string
}

// tokenHelper is a credential helper that reads the token from its environment, so that the token is in no command
// line. It ignores git's request to store the token.
const tokenHelper = `!f() { test "$1" = get && ` +
	`printf 'username=x-access-token\npassword=%s\n' "$MUSTER_FORGE_TOKEN"; }; f`

// remoteVariablePrefixes are the prefixes of the environment variables that say how to reach a remote.
var remoteVariablePrefixes = []string{
	"SSH_AUTH_SOCK=", "GIT_SSH", "GIT_SSL_", "HTTP_PROXY=", "HTTPS_PROXY=", "ALL_PROXY=", "NO_PROXY=",
}

// OpenRemote returns a remote of a repository. It starts no process.
func OpenRemote(r *Repo, name string, access RemoteAccess) *Remote {
	g := r.git
	for _, variable := range access.Env {
		if hasAnyPrefix(strings.ToUpper(variable), remoteVariablePrefixes) {
			g.env = append(slices.Clip(g.env), variable)
		}
	}
	if access.Token != "" {
		// The empty value drops the person's own helpers for this host, since git would have them store the token.
		key := "credential." + access.Origin + ".helper"
		g = g.withSettings(key+"=", key+"="+tokenHelper)
		g.env = append(slices.Clip(g.env), "MUSTER_FORGE_TOKEN="+access.Token)
	}
	return &Remote{repo: r, name: name, git: g}
}

// RemoteConfig is what git's configuration says about where a branch is shared.
type RemoteConfig struct {
	Name string
	// Address is where the remote is. It may hold a password, so it must not be shown or stored.
	Address string
	// Upstream is the remote's branch that the local one follows, if any.
	Upstream string
}

// FindRemote returns the remote with a name. If name is empty, it is the remote that branch follows, else origin, else
// the only one.
func FindRemote(ctx context.Context, r *Repo, name, branch string) (RemoteConfig, error) {
	if err := r.reloadConfig(ctx); err != nil {
		return RemoteConfig{}, err
	}
	config := r.settings()
	listed, err := r.git.text(ctx, "remote")
	if err != nil {
		return RemoteConfig{}, err
	}
	names := strings.Fields(listed)
	followed := config["branch."+branch+".remote"]
	switch {
	case len(names) == 0:
		return RemoteConfig{}, core.Invalidf("this repository has no remote: add one with `git remote add origin URL`")
	case name != "": // The caller has chosen the remote.
	case slices.Contains(names, followed):
		name = followed
	case len(names) == 1:
		name = names[0]
	default:
		name = "origin"
	}
	if !slices.Contains(names, name) {
		return RemoteConfig{}, core.Invalidf(
			"there is no remote %q: set pr.remote to one of %s", name, strings.Join(names, ", "))
	}
	remote := RemoteConfig{Name: name}
	if name == followed {
		remote.Upstream = strings.TrimPrefix(config["branch."+branch+".merge"], branchRefPrefix)
	}
	remote.Address, err = r.git.text(ctx, "remote", "get-url", "--", name)
	return remote, err
}

// runOnRemote runs a git command that talks to the remote, and returns its standard output and standard error.
func (r *Remote) runOnRemote(ctx context.Context, args ...string) (stdout, stderr string, err error) {
	limited, cancel := context.WithTimeout(ctx, remoteTimeout)
	defer cancel()
	var messages strings.Builder
	g := r.git
	g.stderr = &messages
	stdout, err = g.text(limited, args...)
	if err == nil || ctx.Err() != nil {
		return stdout, messages.String(), err
	}
	timedOut := limited.Err() != nil
	if timedOut || isNetworkFailure(messages.String()) {
		err = fmt.Errorf("%w: %w", ErrUnreachable, err)
	}
	return stdout, messages.String(), err
}

func isNetworkFailure(stderr string) bool {
	stderr = strings.ToLower(stderr)
	return slices.ContainsFunc([]string{
		"could not resolve", "failed to connect", "couldn't connect", "timed out", "connection refused",
		"connection reset", "network is unreachable", "empty reply from server", "early eof",
		"returned error: 5", "returned error: 429",
	}, func(sign string) bool { return strings.Contains(stderr, sign) })
}

// DefaultBranch returns the branch that the remote's HEAD names. It is empty if the remote has no commits.
func (r *Remote) DefaultBranch(ctx context.Context) (string, error) {
	out, _, err := r.runOnRemote(ctx, "ls-remote", "--symref", "--", r.name, "HEAD")
	target, isSymbolic := strings.CutPrefix(out, "ref: "+branchRefPrefix)
	if !isSymbolic {
		return "", err
	}
	branch, _, _ := strings.Cut(target, "\t")
	return branch, err
}

// BranchHead returns where a branch of the remote is. It is empty if the remote has no such branch.
func (r *Remote) BranchHead(ctx context.Context, branch string) (core.Commit, error) {
	out, _, err := r.runOnRemote(ctx, "ls-remote", "--heads", "--", r.name, branchRefPrefix+branch)
	for line := range strings.Lines(out) {
		if id, ref, _ := strings.Cut(strings.TrimSpace(line), "\t"); ref == branchRefPrefix+branch {
			return core.Commit(id), nil
		}
	}
	return "", err
}

// Fetch brings in a branch of the remote, and keeps it under one of a run's pins. It moves none of the person's refs.
// The result is empty if the remote has no such branch.
func (r *Remote) Fetch(ctx context.Context, branch string, trace core.TraceID, pin string) (core.Point, error) {
	ref := PinRef(trace, pin)
	_, stderr, err := r.runOnRemote(ctx, "fetch", "--quiet", "--no-tags", "--no-prune", "--no-write-fetch-head",
		"--no-recurse-submodules", "--refmap=", "--", r.name, "+"+branchRefPrefix+branch+":"+ref)
	if strings.Contains(stderr, "couldn't find remote ref") {
		return core.Point{}, nil
	}
	if err != nil {
		return core.Point{}, err
	}
	return r.repo.Resolve(ctx, ref)
}

// pushLargeFiles uploads the content of the files that Git LFS tracks. git would do this in a hook, and muster runs
// no hooks.
func (r *Remote) pushLargeFiles(ctx context.Context, commit core.Commit) error {
	usesLFS := r.git.run(ctx, "grep", "-qF", "filter=lfs", string(commit), "--", ":(glob)**/.gitattributes") == nil
	if !usesLFS {
		return nil
	}
	lfsIsConfigured := r.git.run(ctx, "config", "--get-regexp", `^filter\.lfs\.`) == nil
	if !lfsIsConfigured {
		return nil
	}
	_, _, err := r.runOnRemote(ctx, "lfs", "push", "--", r.name, string(commit))
	return err
}

// Push moves one branch of the remote forward to a commit, and returns what the remote printed. It never forces, and it
// pushes no other ref. If the branch has commits that the push lacks, the error is [ErrRemoteMoved].
func (r *Remote) Push(ctx context.Context, commit core.Commit, branch string, options []string) (string, error) {
	if commit == "" {
		return "", fmt.Errorf("push %s: %w", branch, os.ErrInvalid) // An empty source would delete the branch.
	}
	if err := r.pushLargeFiles(ctx, commit); err != nil {
		return "", err
	}
	args := []string{"push", "--porcelain", "--no-follow-tags", "--no-signed", "--recurse-submodules=no"}
	for _, option := range options {
		args = append(args, "--push-option="+option)
	}
	// The push options in the person's configuration could tell the forge to merge. An empty value clears them.
	withoutConfiguredOptions := Remote{name: r.name, git: r.git.withSettings("push.pushOption=")}
	args = append(args, "--", r.name, string(commit)+":"+branchRefPrefix+branch)
	out, stderr, err := withoutConfiguredOptions.runOnRemote(ctx, args...)
	if strings.Contains(out, "\t[rejected]") {
		return stderr, ErrRemoteMoved
	}
	if _, reason, refused := strings.Cut(out, "\t[remote rejected] "); refused {
		reason, _, _ = strings.Cut(reason, "\n")
		err = fmt.Errorf("the remote refused the push %s: %w", reason, err)
	}
	return stderr, err
}
