package sandbox

import (
	"slices"

	"github.com/muster/muster/runtime/proc"
)

// A Summary is a policy as a person reads it. It leaves out the workspace's own folders, and the hidden paths.
type Summary struct {
	Support
	Write       []string `json:"write"`
	CopyOnWrite []string `json:"copy_on_write"` // It lists the toolchains and the caches.
	Read        []string `json:"read"`
	Hosts       []string `json:"hosts"`    // It is empty if the network is open.
	Withheld    []string `json:"withheld"` // It names the variables whose secrets the process does not get.
}

// Summary sorts the policy's rules by what they allow. Paths in the user's home start with "~".
func (p *Policy) Summary() Summary {
	// The lists start empty and not nil, so that the JSON has [] and not null.
	s := Summary{Support: p.Support, Write: []string{}, CopyOnWrite: []string{}, Read: []string{}, Hosts: []string{}}
	lists := map[Access]*[]string{Read: &s.Read, Write: &s.Write, Toolchain: &s.CopyOnWrite, Cache: &s.CopyOnWrite}
	for _, rule := range p.Rules {
		list := lists[rule.Access]
		isOwnFolder := rule.Access == Write && rule.Source != "" // See builder.addOwnFolder.
		if list == nil || isOwnFolder || !p.Support.Files {
			continue
		}
		path := rule.Path
		if proc.Contains(p.home, path) {
			path = rebase(path, p.home, "~")
		}
		*list = append(*list, path)
	}
	if p.Support.hasProxy() {
		s.Hosts = append(s.Hosts, slices.Concat(p.Services, p.Hosts)...)
	}
	for _, list := range []*[]string{&s.Write, &s.CopyOnWrite, &s.Read, &s.Hosts} {
		slices.Sort(*list)
		*list = slices.Compact(*list)
	}
	s.Withheld = append([]string{}, p.Withheld...)
	return s
}
