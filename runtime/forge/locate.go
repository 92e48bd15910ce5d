package forge

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/muster/muster/runtime/core"
)

// Hint is what the configuration says about the forge. Whatever is empty is worked out from the remote's address.
type Hint struct {
	Kind core.ForgeKind
	URL  string
}

// Locate works out which repository on which forge a git remote's address stands for. If the hint names no kind of
// forge and the host is not a well-known one, it asks the host what it is, without a token.
func Locate(ctx context.Context, remoteAddress string, hint Hint) (core.ForgeRepo, error) {
	repo, err := parseRemote(remoteAddress, hint)
	if err != nil || repo.Kind != "" {
		return repo, err
	}
	switch host := hostOf(repo.URL); {
	case hostedByGitHub(host):
		repo.Kind = core.GitHub
	case host == "gitlab.com":
		repo.Kind = core.GitLab
	case host == "codeberg.org", host == "gitea.com":
		repo.Kind = core.Gitea
	default:
		return probe(ctx, repo)
	}
	return repo, nil
}

// parseRemote reads an address such as https://host/owner/name.git or git@host:owner/name.git. Its errors do not
// repeat the address, which may hold a password.
func parseRemote(address string, hint Hint) (core.ForgeRepo, error) {
	// git's short form for SSH, host:path, is not a URL, so it is rewritten as one.
	beforeColon, afterColon, hasColon := strings.Cut(address, ":")
	isShortSSH := hasColon && !strings.HasPrefix(afterColon, "//") && !strings.Contains(beforeColon, "/")
	if isShortSSH {
		address = "ssh://" + beforeColon + "/" + afterColon
	}
	u, err := url.Parse(address)
	if err != nil || (u.Host == "" && hint.URL == "") {
		return core.ForgeRepo{}, core.Invalidf("the remote is not on a forge: its address names no host")
	}
	repoPath := strings.TrimSuffix(path.Clean("/"+u.Path), ".git")
	folder, name := path.Split(repoPath)
	// A forge may be served under a path, which then comes before the owner.
	prefix, owner := path.Split(strings.TrimSuffix(folder, "/"))
	if owner == "" || name == "" {
		return core.ForgeRepo{}, core.Invalidf("the remote's address does not end in OWNER/NAME")
	}
	repo := core.ForgeRepo{Kind: hint.Kind, Owner: owner, Name: name}
	switch host := strings.ToLower(u.Host); {
	case hint.URL != "":
		repo.URL = hint.URL
	case u.Scheme == "http", u.Scheme == "https":
		repo.URL = u.Scheme + "://" + strings.Replace(host, "www.github.com", "github.com", 1) + prefix
	case u.Hostname() == "ssh.github.com":
		repo.URL = "https://github.com"
	default:
		repo.URL = "https://" + strings.TrimSuffix(host, ":"+u.Port()) + prefix // SSH's port is not that of the web.
	}
	repo.URL = strings.TrimRight(repo.URL, "/")
	// GitLab has groups within groups, which look like a forge that is served under a path.
	if hint.URL == "" && (hint.Kind == core.GitLab || hostOf(repo.URL) == "gitlab.com") {
		repo = withNestedGroups(repo)
	}
	return repo, nil
}

// withNestedGroups moves the path of a repository's URL into its owner. The owner b at https://host/a becomes the owner
// a/b at https://host.
func withNestedGroups(repo core.ForgeRepo) core.ForgeRepo {
	origin := Origin(repo.URL)
	groups := strings.TrimPrefix(repo.URL, origin)
	repo.Owner = strings.TrimPrefix(groups+"/"+repo.Owner, "/")
	repo.URL = origin
	return repo
}

// Origin returns the scheme and host of a web address.
func Origin(address string) string {
	scheme, _, _ := strings.Cut(address, "://")
	return scheme + "://" + hostOf(address)
}

// hostOf returns the host of a URL in lower case, with its port if it has one. It returns "" for anything else.
func hostOf(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return strings.ToLower(u.Host)
}

// probe finds out which kind of forge hosts a repository. For each kind, it tries a path that only that kind has. A
// private forge refuses the request, but does so in JSON.
func probe(ctx context.Context, repo core.ForgeRepo) (core.ForgeRepo, error) {
	gitLabRepo := withNestedGroups(repo)
	candidates := []struct {
		kind    core.ForgeKind
		address string
		repo    core.ForgeRepo
	}{
		{kind: core.Gitea, address: repo.URL + "/api/v1/version", repo: repo},
		{kind: core.GitHub, address: repo.URL + "/api/v3/meta", repo: repo},
		{kind: core.GitLab, address: gitLabRepo.URL + "/api/v4/version", repo: gitLabRepo},
	}
	for _, candidate := range candidates {
		found, err := answersInJSON(ctx, candidate.address)
		if err != nil {
			return repo, fmt.Errorf(
				"asking %s which forge it is: %w\nIf its web address is another, set pr.url", repo.URL, err)
		}
		if found {
			candidate.repo.Kind = candidate.kind
			return candidate.repo, nil
		}
	}
	return repo, core.Invalidf("muster cannot tell which forge %s is: set pr.forge to github, gitea or gitlab", repo.URL)
}

// answersInJSON reports whether a GET of the address is answered in JSON, with a success or a demand for credentials.
func answersInJSON(ctx context.Context, address string) (bool, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return false, err
	}
	client := &http.Client{Timeout: 15 * time.Second}
	resp, err := client.Do(req)
	if err != nil {
		return false, err
	}
	defer resp.Body.Close()
	_, _ = io.CopyN(io.Discard, resp.Body, 1<<16) // This lets the next request reuse the connection.
	switch resp.StatusCode {
	case http.StatusOK, http.StatusUnauthorized, http.StatusForbidden:
		return strings.Contains(resp.Header.Get("Content-Type"), "json"), nil
	}
	return false, nil
}
