package config

import (
	"cmp"

	"github.com/muster/muster/runtime/core"
)

// applyModelFlags gives the agents on the default provider the model and the effort that were chosen for this run.
// The name of a model or an effort means nothing to another provider, so agents on other providers keep their own. The
// summarizer keeps its cheap model.
func (r *resolver) applyModelFlags() error {
	s, o := &r.out.Settings, r.options
	for name, p := range s.Profiles {
		if p.Backend.Provider != r.Provider.text || p.Role == core.Summarizer {
			continue
		}
		if o.Model != "" && o.Model != p.Backend.Model {
			p.Backend.Model, p.Backend.Tier, p.Backend.Price = o.Model, "", nil
		}
		p.Backend.Effort = cmp.Or(o.Effort, p.Backend.Effort)
		s.Profiles[name] = p
	}
	return nil
}
