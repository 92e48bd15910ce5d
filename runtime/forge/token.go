package forge

import (
	"context"
	"os/exec"
	"strings"
	"time"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/proc"
)

// Token finds the token for a forge, in the environment or from `gh auth token`. GitLab needs none, so it is empty
// there.
func Token(ctx context.Context, repo core.ForgeRepo, env []string) (string, error) {
	variables := tokenVariables(repo, env)
	for _, name := range variables {
		if token := strings.TrimSpace(proc.Getenv(env, name)); token != "" {
			return token, nil
		}
	}
	host := hostOf(repo.URL)
	switch repo.Kind {
	case core.GitLab:
		return "", nil
	case core.Gitea:
		return "", core.Invalidf("there is no token for %s: set %s", host, strings.Join(variables, " or "))
	}
	if token := askGH(ctx, host, env); token != "" {
		return token, nil
	}
	return "", core.Invalidf(
		"there is no token for %s: run `gh auth login --hostname %[1]s`, or set %s",
		host,
		variables[0],
	)
}

// tokenVariables lists where to look, in order. As with gh, a token for github.com is not sent to any other server,
// unless the environment says that this server is the GitHub that it means.
func tokenVariables(repo core.ForgeRepo, env []string) []string {
	public := []string{"GH_TOKEN", "GITHUB_TOKEN"}
	enterprise := []string{"GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"}
	switch host := hostOf(repo.URL); {
	case repo.Kind == core.GitLab:
		return nil
	case repo.Kind == core.Gitea:
		return []string{"GITEA_TOKEN", "FORGEJO_TOKEN"}
	case hostedByGitHub(host):
		return public
	case host == proc.Getenv(env, "GH_HOST"), host == hostOf(proc.Getenv(env, "GITHUB_SERVER_URL")):
		return append(enterprise, public...)
	}
	return enterprise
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
	cmd.Env, cmd.Dir, cmd.WaitDelay = env, "/", time.Second
	out, err := cmd.Output()
	if err != nil {
		return ""
	}
	return strings.TrimSpace(string(out))
}
