package policy

import (
	"net/url"
	"strings"
)

// This file has the permission rules that depend on the sandbox.

// sandboxDecides reports whether the request needs no permission because a full sandbox bounds what it can do.
func (e *evaluator) sandboxDecides() bool {
	if e.rules.Default != Auto || !e.req.Sandboxed {
		return false
	}
	switch e.req.Action {
	case Execute, Read, Edit:
		return true
	case Fetch:
		return e.req.HostAllowed
	default:
		return false
	}
}

// mayWrite reports whether the role may change files. In a full sandbox, a role that runs commands may too:
// its workspace is thrown away, and the sandbox limits where else it can write.
func (e *evaluator) mayWrite() bool { return e.rules.Writes || (e.rules.Runs && e.req.Sandboxed) }

// hostURL returns the URL by which patterns name the host of a Connect request.
func (r Request) hostURL() string { return "https://" + r.Host + "/" }

// AllowedHosts returns the host of each pattern that allows all of a host's URLs, as "fetch https://docs.rs/*" does.
func AllowedHosts(patterns []string) (hosts []string) {
	for _, source := range patterns {
		if !strings.HasPrefix(strings.TrimSpace(source), "fetch") {
			continue
		}
		p, err := Request{}.parsePattern(source)
		if err != nil || len(p.words) != 2 || !p.words[1].glob {
			continue
		}
		u, err := url.Parse(p.words[1].text)
		if err == nil && u.Host != "" && u.Path == "/*" {
			hosts = append(hosts, u.Host)
		}
	}
	return hosts
}
