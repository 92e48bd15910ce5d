package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/text"
)

func doctorCommand(a *app) *cobra.Command {
	return a.withJSON(&cobra.Command{
		Use:   "doctor",
		Short: "Start each provider and say what works",
		Long: "Start each provider as a run would, and report its version, its log-in, whether it reached\n" +
			"muster's tools, what it does without asking, and what the sandbox protects. Claude and OpenCode\n" +
			"show that they are logged out only when prompted, so each is sent one line. It exits 1 if a\n" +
			"run could not start, or would use a provider that does not work.",
		Example: "  muster doctor\n  muster doctor --json",
		Args:    between(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !a.json {
				a.note("Starting each provider…")
			}
			found, err := call(cmd.Context(), a, api.Doctor, api.None{})
			if err != nil {
				return err
			}
			if !a.json {
				printDiagnosis(a, found)
			} else if err := a.printJSON(found); err != nil {
				return err
			}
			if !found.Healthy {
				return exitFailed
			}
			return nil
		},
	})
}

func printDiagnosis(a *app, found api.Diagnosis) {
	for _, provider := range found.Providers {
		if provider.Installed {
			printProviderDiagnosis(a, provider)
		}
	}
	for _, provider := range found.Providers {
		if provider.OnlyClient {
			a.say("- %s is installed, but its ACP adapter is not: %s", line(provider.Name), provider.Install)
		} else if !provider.Installed {
			a.say("- %s is not installed%s", line(provider.Name), prefixed(": ", provider.Install))
		}
	}
	a.say("\nSandbox: %s", core.DescribeConfinement(found.Confinement))
	if found.SandboxAdvice != "" {
		a.say("%s", text.Clean(found.SandboxAdvice))
	}
	if found.Problem != "" {
		a.say("\nA run cannot start: %s", text.Clean(found.Problem))
	}
}

func printProviderDiagnosis(a *app, provider api.ProviderDiagnosis) {
	mark, login, tools := "✓", "unknown", "not reached"
	if provider.Problem != "" {
		mark = "✗"
	}
	if provider.Tools {
		tools = "reached"
	}
	if provider.LoggedIn != nil && *provider.LoggedIn {
		login = "logged in"
	} else if provider.LoggedIn != nil {
		login = "logged out" + prefixed("; run: ", strings.Join(provider.Login, " "))
	}
	rows := [][]string{
		{"  version", line(strings.TrimSpace(provider.Agent + " " + provider.Version))},
		{"  log-in", login},
		{"  tools", tools},
		{"  unasked", provider.Unasked},
	}
	if provider.LoginNote != "" && (provider.LoggedIn == nil || !*provider.LoggedIn || provider.Problem != "") {
		rows = append(rows, []string{"  note", provider.LoginNote})
	}
	for _, notice := range provider.Notices {
		rows = append(rows, []string{"  note", line(notice)})
	}
	if provider.Used {
		a.say("%s %s (in use)", mark, line(provider.Name))
	} else {
		a.say("%s %s", mark, line(provider.Name))
	}
	a.table(rows)
	if provider.Problem != "" {
		a.say("%s", quoted(provider.Problem, text.Clean))
	}
	a.say("")
}

// prefixed puts a prefix before s, unless s is empty.
func prefixed(prefix, s string) string {
	if s == "" {
		return ""
	}
	return prefix + s
}
