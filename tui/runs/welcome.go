package runs

import (
	"slices"
	"strings"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/tui/draw"
	"github.com/muster/muster/tui/keys"
	"github.com/muster/muster/tui/label"
)

// providerNameWidth is the width to which the providers' names are padded.
const providerNameWidth = 9

// writeWelcome writes the page for a repository without runs. It says how to start one, and what is still missing.
func writeWelcome(page *draw.Page, ready api.Readiness, keymap keys.Map) {
	key := func(action *keys.Action) string { return draw.Heading.Paint(keymap.First(action)) }
	page.Add("", draw.Bold.Paint("No runs here yet."))
	page.Gap()
	page.Add("", "Press "+key(keys.NewGoal)+" and say what you want. A planner splits it into tasks, "+
		"agents do them side by side, and you get a branch on which the checks have passed. Your checkout stays as it is.")
	page.Gap()
	page.Add("", "Or press "+key(keys.NewChat)+" to talk to one agent, in a workspace of its own.")
	page.Gap()
	warning := draw.Yellow.Paint("▲ ")
	if ready.Untrusted != nil {
		page.Add(warning,
			"This repository's settings name commands or loosen permissions. Press "+key(keys.Trust)+" to read them.")
	} else {
		page.Text(warning, draw.Plain, problemOf(ready))
	}
	writeProviders(page, ready, key(keys.Install))
	page.Section("To see it work with no account")
	page.Commands("", "muster demo")
}

func writeProviders(page *draw.Page, ready api.Readiness, installKey string) {
	if len(ready.Providers) > 0 {
		page.Section("Coding agents")
	}
	var installable []string
	for _, provider := range ready.Providers {
		name := draw.Line(provider.Name)
		name += draw.Spaces(providerNameWidth-draw.Width(name)) + " "
		switch {
		case provider.Installed && provider.NoLogin:
			page.Add(draw.Yellow.Paint("▲ ")+name, "is installed, but no log-in was found. Run: muster providers login "+
				draw.Line(provider.Name))
		case provider.Installed:
			page.Add(label.PassMark(true)+" "+name, draw.Faint.Paint("installed"))
		case provider.OnlyClient:
			page.Add(draw.Yellow.Paint("▲ ")+name, "is installed, but muster also needs its adapter. Press "+installKey+
				" to install that.")
		case len(provider.Packages) > 0:
			installable = append(installable, provider.Name)
		case provider.Install != "":
			page.Commands(label.TaskMark(core.TaskPending)+" "+name, provider.Install)
		default:
			page.Add(label.PassMark(false)+" "+name, draw.Faint.Paint("its program was not found"))
		}
	}
	if len(installable) > 0 {
		page.Add(label.TaskMark(core.TaskPending)+" ", "Press "+installKey+" to install one of: "+draw.List(installable))
	}
}

// problemOf returns the reason why no run can start. If the reason includes commands that install providers, only its
// first line is returned, because the list of providers says how to install them.
func problemOf(ready api.Readiness) string {
	repeated := func(p api.Provider) bool { return p.Install != "" && strings.Contains(ready.Problem, p.Install) }
	if slices.ContainsFunc(ready.Providers, repeated) {
		first, _, _ := strings.Cut(ready.Problem, "\n")
		return first
	}
	return ready.Problem
}
