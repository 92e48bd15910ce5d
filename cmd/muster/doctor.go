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
			diagnosis, err := call(cmd.Context(), a, api.Doctor, api.None{})
			if err != nil {
				return err
			}
			if a.json {
				if err := a.printJSON(diagnosis); err != nil {
					return err
				}
			} else {
				printDiagnosis(a, diagnosis)
			}
			if !diagnosis.Healthy {
				return exitFailed
			}
			return nil
		},
	})
}

func printDiagnosis(a *app, diagnosis api.Diagnosis) {
	for _, provider := range diagnosis.Providers {
		if provider.Installed {
			printProviderDiagnosis(a, provider)
		}
	}
	for _, provider := range diagnosis.Providers {
		if provider.OnlyClient {
			a.say("- %s is installed, but its ACP adapter is not: %s", cleanLine(provider.Name), provider.Install)
		} else if !provider.Installed {
			a.say("- %s is not installed%s", cleanLine(provider.Name), prefixUnlessEmpty(": ", provider.Install))
		}
	}
	a.say("\nSandbox: %s", core.DescribeConfinement(diagnosis.Confinement))
	if diagnosis.SandboxAdvice != "" {
		a.say("%s", text.Clean(diagnosis.SandboxAdvice))
	}
	if diagnosis.Problem != "" {
		a.say("\nA run cannot start: %s", text.Clean(diagnosis.Problem))
	}
}

func printProviderDiagnosis(a *app, provider api.ProviderDiagnosis) {
	mark := "✓"
	if provider.Problem != "" {
		mark = "✗"
	}
	tools := "not reached"
	if provider.Tools {
		tools = "reached"
	}
	loginIsKnown := provider.LoggedIn != nil
	loggedIn := loginIsKnown && *provider.LoggedIn
	login := "unknown"
	if loggedIn {
		login = "logged in"
	} else if loginIsKnown {
		login = "logged out" + prefixUnlessEmpty("; run: ", strings.Join(provider.Login, " "))
	}
	rows := [][]string{
		{"  version", cleanLine(strings.TrimSpace(provider.Agent + " " + provider.Version))},
		{"  log-in", login},
		{"  tools", tools},
		{"  unasked", provider.Unasked},
	}
	if provider.LoginNote != "" && (!loggedIn || provider.Problem != "") {
		rows = append(rows, []string{"  note", provider.LoginNote})
	}
	for _, notice := range provider.Notices {
		rows = append(rows, []string{"  note", cleanLine(notice)})
	}
	if provider.Used {
		a.say("%s %s (in use)", mark, cleanLine(provider.Name))
	} else {
		a.say("%s %s", mark, cleanLine(provider.Name))
	}
	a.table(rows)
	if provider.Problem != "" {
		a.say("%s", blockQuote(provider.Problem, text.Clean))
	}
	a.say("")
}

// prefixUnlessEmpty puts a prefix before s, unless s is empty.
func prefixUnlessEmpty(prefix, s string) string {
	if s == "" {
		return ""
	}
	return prefix + s
}
