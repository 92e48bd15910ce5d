package forge

import (
	"context"
	"net/url"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/internal/loopback"
	"github.com/muster/muster/runtime/proc"
)

// Token finds the token for a forge, in the environment or from `gh auth token`. On GitLab, muster only pushes, with
// git's own credentials, so the token is empty there.
func Token(ctx context.Context, repo core.ForgeRepo, env []string) (string, error) {
	for _, name := range tokenVariables(repo, env) {
		if token := strings.TrimSpace(proc.Getenv(env, name)); token != "" {
			return token, nil
		}
	}
	host := hostOf(repo.URL)
	switch repo.Kind {
	case core.GitLab:
		return "", nil
	case core.Gitea:
		return "", core.Invalidf("there is no token for %s: set GITEA_TOKEN, and GITEA_HOST=%[1]s to say whose it is", host)
	}
	if token := askGH(ctx, host, env); token != "" {
		return token, nil
	}
	variables := "GH_TOKEN"
	if !hostedByGitHub(host) {
		variables = "GH_ENTERPRISE_TOKEN and GH_HOST=" + host
	}
	return "", core.Invalidf("there is no token for %s: run `gh auth login --hostname %[1]s`, or set %s", host, variables)
}

// tokenVariables lists the environment variables that may hold the repository's token, in order of preference. A remote
// can name any server. So a token goes to a server other than GitHub's own only if the environment names that server,
// or if the server is on this machine.
func tokenVariables(repo core.ForgeRepo, env []string) []string {
	public := []string{"GH_TOKEN", "GITHUB_TOKEN"}
	enterprise := []string{"GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"}
	host := hostOf(repo.URL)
	hostIsNamedBy := func(variable string) bool {
		value := proc.Getenv(env, variable)
		return host != "" && (strings.EqualFold(value, host) || hostOf(value) == host)
	}
	mayGetGiteaToken := hostIsNamedBy("GITEA_HOST") || hostIsNamedBy("GITHUB_SERVER_URL") || isLoopback(host)
	switch {
	case repo.Kind == core.Gitea && mayGetGiteaToken:
		return []string{"GITEA_TOKEN", "FORGEJO_TOKEN"}
	case repo.Kind != core.GitHub:
		return nil
	case hostedByGitHub(host):
		return public
	case hostIsNamedBy("GH_HOST"), hostIsNamedBy("GITHUB_SERVER_URL"):
		return append(enterprise, public...)
	case isLoopback(host):
		return enterprise
	}
	return nil
}

func isLoopback(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	return loopback.IsHost(name)
}

// askGH returns the token that gh has for a host. It is empty if gh is missing or is not logged in there.
func askGH(ctx context.Context, host string, env []string) string {
	program, err := proc.LookPath("gh", env)
	if err != nil {
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, "auth", "token", "--hostname", host)
	cmd.Dir, cmd.WaitDelay = "/", time.Second
	// The token variables are removed, because gh would print a token from one of them for any host.
	cmd.Env = slices.DeleteFunc(slices.Clone(env), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(core.ForgeTokenVariables(), name)
	})
	out, err := cmd.Output()
	if err != nil {
		return ""
	}
	return strings.TrimSpace(string(out))
}
