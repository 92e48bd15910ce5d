package config

import (
	"cmp"

	"github.com/muster/muster/runtime/core"
)

// applyModelFlags gives the agents on the default provider the model and the effort that were chosen for this run. The
// name of a model or an effort means nothing to another provider, so agents on other providers keep their own. The
// summarizer keeps its cheap model. The tier that an agent escalates to does not change either. It never fails,
// and returns an error only because every stage of the resolver does.
func (r *resolver) applyModelFlags() error {
	profiles, flags := r.config.Settings.Profiles, r.options
	for name, p := range profiles {
		if p.Backend.Provider != r.Provider.text || p.Role == core.Summarizer {
			continue
		}
		if flags.Model != "" && flags.Model != p.Backend.Model {
			p.Backend.Model = flags.Model
			// The tier's name and price do not apply to another model.
			p.Backend.Tier = ""
			p.Backend.Price = nil
		}
		p.Backend.Effort = cmp.Or(flags.Effort, p.Backend.Effort)
		profiles[name] = p
	}
	return nil
}
