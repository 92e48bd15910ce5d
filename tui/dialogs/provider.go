package dialogs

import (
	"slices"
	"strings"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/tui/ui"
	"github.com/muster/muster/tui/watch"
)

// MoveWork asks which provider should take over the work that is waiting for another provider.
func MoveWork(host *ui.Host, run *watch.Run) {
	// Each choice of the setting stands for the move at the same index.
	var moves []core.MoveProvider
	var about []string
	where := &ui.Setting{}
	withLogin, withoutLogin := otherProviders(run)
	for _, wait := range run.Waits {
		about = append(about, "The run is "+wait.Describe(host.Now().Local())+", because "+wait.Reason()+".")
		offerMoves := func(providers []string, note string) {
			for _, other := range providers {
				moves = append(moves, core.MoveProvider{From: wait.Provider, To: other})
				where.Choices = append(where.Choices, "move from "+wait.Provider+" to "+other+note)
			}
		}
		offerMoves(withLogin, "")
		moves = append(moves, core.MoveProvider{From: wait.Provider})
		where.Choices = append(where.Choices, "try "+wait.Provider+" again now")
		offerMoves(withoutLogin, " (no log-in found)")
	}
	host.Open(&ui.Dialog{
		Title:    "Move the work",
		About:    strings.Join(about, " ") + " If you do nothing, it goes on by itself. Work that moves keeps its files.",
		Verb:     "do it",
		Settings: []*ui.Setting{where},
		Submit:   func(string) { run.Command(moves[where.Chosen], "The work goes on.") },
	})
}

// otherProviders returns the installed providers that the run is not waiting for.
func otherProviders(run *watch.Run) (withLogin, withoutLogin []string) {
	for _, name := range installedProviders(run) {
		if slices.ContainsFunc(run.Waits, func(wait core.ProviderWait) bool { return wait.Provider == name }) {
			continue
		}
		if lacksLogin(run.Repo.Ready, name) {
			withoutLogin = append(withoutLogin, name)
		} else {
			withLogin = append(withLogin, name)
		}
	}
	return withLogin, withoutLogin
}

func lacksLogin(ready api.Readiness, name string) bool {
	return slices.ContainsFunc(ready.Providers, func(p api.Provider) bool { return p.Name == name && p.NoLogin })
}

// Installable lists the providers that muster can install. Those that lack only their adapter come first.
func Installable(ready api.Readiness) []api.Provider {
	var adapters, agents []api.Provider
	for _, provider := range ready.Providers {
		switch {
		case provider.Installed || len(provider.Packages) == 0: // There is nothing that muster could install.
		case provider.OnlyClient:
			adapters = append(adapters, provider)
		default:
			agents = append(agents, provider)
		}
	}
	return append(adapters, agents...)
}

// Install shows what installing a provider would download, and installs it. There must be one to install.
func Install(host *ui.Host, repo *watch.Repository) {
	providers := Installable(repo.Ready)
	dialog := &ui.Dialog{Title: "Install a coding agent", Verb: "install"}
	which := dialog.AddChoice()
	for _, provider := range providers {
		which.Choices = append(which.Choices, provider.Name)
	}
	which.Changed = func() {
		dialog.About = "This downloads " + strings.Join(providers[which.Chosen].Packages, " and ") +
			" from npm into muster's own folder. It can take a minute."
	}
	which.Changed()
	dialog.Submit = func(string) {
		req := api.InstallRequest{Name: providers[which.Chosen].Name}
		ui.Call(host, repo.Client, api.InstallProvider, req, func(installed api.Provider) {
			repo.RefreshReadiness(func() { host.ShowNoticeUntilKey(describeInstalled(installed)) })
		})
	}
	host.Open(dialog)
}

func describeInstalled(provider api.Provider) string {
	message := provider.Name + " is installed."
	if len(provider.Login) > 0 {
		message += " If you are not logged in yet, run: " + strings.Join(provider.Login, " ")
	}
	return strings.TrimSpace(message + "\n" + provider.LoginNote)
}
